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
from derive.algebra.matrices import (
    asymmetric_blocks,
    is_matrix_inequality,
    is_symmetric_in,
    semidefinite,
    swapped,
    transposed,
)
from derive.algebra.nodes import (
    Abs,
    Apply,
    Cases,
    Condition,
    ConeIndicator,
    Decomposition,
    Delta,
    Determinant,
    DualConeIndicator,
    Entry,
    Huber,
    Index,
    Indicator,
    LargestEigenvalue,
    MatrixPower,
    Max,
    MaxOver,
    Nonzero,
    NuclearNorm,
    OfMatrix,
    Over,
    Product,
    Range,
    Semidefinite,
    Sign,
    SpectralNorm,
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
