"""The captioned table, and its forms as files."""
