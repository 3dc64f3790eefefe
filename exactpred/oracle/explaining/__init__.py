"""Makes a failure small, and names its likely cause."""
