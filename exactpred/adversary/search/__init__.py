"""Searches in floats. They propose sequences, and never decide anything."""
