"""The formulas that several learners share."""
