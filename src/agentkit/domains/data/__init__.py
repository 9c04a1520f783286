"""Type inference, SQL queries and reports for tabular files."""
