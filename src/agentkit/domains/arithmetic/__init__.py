"""Arithmetic expression evaluation."""
