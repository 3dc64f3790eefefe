"""The forms that the exact arithmetic computes with."""
