"""From a file or a data frame to its raw cells."""
