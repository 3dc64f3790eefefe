"""The sizes past which input is refused. The manual's table of limits is checked against these."""

ROWS = 10_000_000
COLUMNS = 100_000
CELLS = 100_000_000
NUMBER_DIGITS = 10_000
EXPONENT = 10_000
EXPRESSION_LENGTH = 20_000
EXPRESSION_DEPTH = 100
OUTPUT_DIGITS = 10_000
PRECISION_BITS = 1 << 17
RATIONAL_BITS = 1 << 25
