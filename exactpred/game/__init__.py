"""Plays a learner on a sequence: the ledger, comparators and checks."""
