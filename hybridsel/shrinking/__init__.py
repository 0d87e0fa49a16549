"""`shrink`: a smaller training set, with evidence from rows that its search never saw."""
