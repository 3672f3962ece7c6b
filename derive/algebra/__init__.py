"""Index calculus on SymPy, at symbolic sizes."""

from derive.algebra.binding import (
    assignment,
    at,
    avoiding,
    base_of,
    free_indices,
    mentions,
    opened,
    rebuild,
    reindex,
    substitute,
    symbols,
    uses,
    walk,
)
from derive.algebra.calculus import derivative
from derive.algebra.canonical import Monomial, canonical, equal, is_symmetric, monomials
from derive.algebra.evaluate import evaluate, members, nudged, positions
from derive.algebra.export import to_sympy
from derive.algebra.facts import NO_FACTS, NONNEGATIVE, POSITIVE, Facts, Interval
from derive.algebra.nodes import (
    Abs,
    Apply,
    Cases,
    Condition,
    ConeIndicator,
    Delta,
    DualConeIndicator,
    Entry,
    Huber,
    Index,
    Indicator,
    MatrixPower,
    Max,
    MaxOver,
    Nonzero,
    Over,
    Range,
    Sign,
    Sum,
    Support,
    entry,
    fresh_index,
    positive_part,
    upto,
)
from derive.algebra.refold import coefficients, mostly_negative, ratio, tidy
from derive.algebra.relations import Relation
from derive.algebra.sums import matrix_power, nested, split_factors, total
