"""Methods that choose rows."""
