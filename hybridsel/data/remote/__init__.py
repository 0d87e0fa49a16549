"""OpenML and the UCI repository."""
