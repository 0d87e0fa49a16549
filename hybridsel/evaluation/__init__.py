"""Splitters, metrics and statistics: arrays in, numbers out."""
