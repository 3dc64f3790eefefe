"""One algorithm a file: its formulas and its guarantees."""
