"""Tool definition, discovery and execution."""
