"""Figures, drawn by Matplotlib from names and numbers."""
