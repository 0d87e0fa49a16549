"""Planning, running and storing experiments."""
