"""Decides whether an implementation's answers were right, within its format's rounding."""
