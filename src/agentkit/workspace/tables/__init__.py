"""Readers that turn delimited files and workbooks into rows of text."""
