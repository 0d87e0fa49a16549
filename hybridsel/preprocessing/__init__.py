"""Imputing, encoding, scaling and stratifying rows."""
