"""The value of the game against every learner: its solver, its certificate's checker, and its learner."""
