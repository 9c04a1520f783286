"""Clients for remote chat model APIs."""
