"""Exact input, expressions, the Arithmetic protocol and its kinds, signs, and Real."""
