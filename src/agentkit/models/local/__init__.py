"""The embedded model: its weights, its server and its calling format."""
