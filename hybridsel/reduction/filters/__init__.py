"""Reducers that keep some of the columns."""
