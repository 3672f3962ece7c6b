"""Derivations and loaded solvers for tests, from a bundled example's name or from LaTeX."""

from functools import cache

import numpy as np

from derive.documents import load
from derive.duality import derive
from derive.errors import Source
from derive.examples import files
from derive.lowering import solver_source
from derive.semantics import read_problem
from derive.solving import load_solver


@cache
def derivation_of(text, kernel=""):
    source = load(files()[text]) if text in files() else Source("test.tex", text)
    return derive(read_problem(source, kernel=kernel))


@cache
def solver_of(text, method="auto", kernel=""):
    return load_solver(solver_source(derivation_of(text, kernel), method))


def samples(m=30, n=4, seed=0):
    """Rows, a noisy linear response, and its signs."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(m, n))
    response = x @ (random.normal(size=n) * (np.arange(n) % 2 == 0)) + random.normal(size=m) / 2
    return x, response, np.where(response > 0, 1.0, -1.0)
