"""Methods that choose or combine features."""
