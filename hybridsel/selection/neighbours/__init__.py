"""The nearest-neighbour rules and their index."""
