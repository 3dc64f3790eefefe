"""What every learner is given and has to give, whether built in or a user's own."""
