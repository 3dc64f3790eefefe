"""Each command's picture."""
