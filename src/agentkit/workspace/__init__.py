"""Workspace file access: the path policy, the atomic writer, and document and table readers."""
