"""Derivatives, series and limits of a formula, from the formula itself."""
