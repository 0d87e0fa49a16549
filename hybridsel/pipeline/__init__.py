"""A pipeline's description and label, fitting and scoring it, and its file."""
