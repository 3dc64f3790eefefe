"""Checks what a user gave, and makes a `Game` of it."""
