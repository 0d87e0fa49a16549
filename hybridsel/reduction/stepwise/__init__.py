"""Ranking columns by adding one at a time, as two quick models advise."""
