"""The two papers' experiments: packaged configs, and the tables made from their results."""
