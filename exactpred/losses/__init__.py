"""Loss functions, their mixability and substitution rules, and entropification."""
