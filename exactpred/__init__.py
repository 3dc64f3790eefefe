"""Prediction with expert advice in exact arithmetic."""
