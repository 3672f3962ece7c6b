"""Convex functions that the engine knows, and the analysis that finds them in expressions."""

from derive.atoms.analysis import all_atoms, analyse
from derive.atoms.atom import DECREASING, INCREASING, Atom, Cone, Conjugate
from derive.atoms.curvature import Need, NotConvex, convex_form
from derive.atoms.form import Form, NoAtom, Term
from derive.atoms.library.abstract import Abstract
from derive.atoms.library.count import Count
from derive.atoms.library.matrix_inequality import MatrixInequality
from derive.atoms.library.named_set import NamedSet
from derive.atoms.library.quadratic_form import QuadraticForm, definiteness
from derive.atoms.library.square import Square
from derive.atoms.scope import Scope
