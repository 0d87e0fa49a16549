"""Reducers that combine the columns."""
