"""Database access, schema migrations and the event journal."""
