"""Bundled sets, files, OpenML and UCI as a Dataset."""
