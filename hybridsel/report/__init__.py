"""Tables, tests across data sets, and plots."""
