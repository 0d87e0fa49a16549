"""From raw cells to features and classes."""
