"""Tests other implementations: cases, error budgets, the protocol and pytest support."""
