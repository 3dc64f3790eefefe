"""Worst cases, minimax values, searches and hypothesis strategies."""
