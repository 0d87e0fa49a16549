"""Bundled sets, files, OpenML and UCI as a Dataset, and its encoding."""
