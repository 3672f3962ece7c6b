"""The stated limits. Real notes stay far below them; past one, the refusal is quick."""

FILE_BYTES = 2_000_000
FORMULA_TOKENS = 20_000  # of one formula, after its macros and definitions are expanded
NESTING = 40  # brackets, fractions, sums and scripts inside one another
MACRO_DEPTH = 40
EXPONENT = 64
DIGITS = 400  # of a number, typed or computed
TERMS = 5_000  # of an expanded expression
ORDERINGS = 720  # of the bound indices of one term
AXES = 4  # of one symbol
CONSTRAINTS = 200
SYMBOLS = 200
CHECKED_NODES = 20_000  # of one claim, with its definitions
CHECKED_ENTRIES = 2_000  # of one symbol, on the instances that test a formula
INCLUDED_FILES = 200
CHECKED_BATCH = 200_000  # values of one term, over all instances, indices and stencils
CHECKED_UNKNOWNS = 120  # numbers that are moved onto the equations on which a claim rests
CHECKING_STEPS = 20_000  # terms evaluated for one link
MENDING_STEPS = 14_000  # and to find its slip
SOLVING_STEPS = 40_000  # to move a batch of instances to the optima of a problem
