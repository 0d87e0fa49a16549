"""Selectors that ask a teacher."""
