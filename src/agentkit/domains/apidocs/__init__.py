"""Conversion of Markdown API documentation to a Postman collection."""
