"""The implementations under test: a program, or a Python object."""
