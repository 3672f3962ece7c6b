"""The table of distributions, against SciPy's."""

import pytest
from scipy import stats

from derive.checking import check_notes
from derive.errors import Source

LAWS = {
    "Bernoulli(0.3)": (stats.bernoulli(0.3), 1),
    "Binomial(7, 0.3)": (stats.binom(7, 0.3), 2),
    "Poisson(2.5)": (stats.poisson(2.5), 3),
    "Uniform(1, 4)": (stats.uniform(1, 3), None),
    "Exponential(2.5)": (stats.expon(scale=0.4), 0.5),
    "Laplace(1, 1.5)": (stats.laplace(1, 1.5), 0.5),
    "Beta(2, 3.5)": (stats.beta(2, 3.5), 0.25),
}


def is_confirmed(text):
    return check_notes(Source("notes.md", text)).findings[-1].verdict in ("proved", "tested")


@pytest.mark.parametrize("typed", LAWS)
@pytest.mark.parametrize("factor", [1, 1.2])
def test_moments(typed, factor):
    name, parameters = typed.split("(")
    law, stated = LAWS[typed][0], rf"Let $X \sim \mathrm{{{name}}}({parameters}$. Then"
    for moment, value in ("E", law.mean()), (r"\mathrm{Var}", law.var()):
        text = f"{stated}\n$${moment}[X] = {factor * value:.5f}$$\n"
        assert is_confirmed(text) == (factor == 1)


@pytest.mark.parametrize("typed", [name for name, (_, point) in LAWS.items() if point])
@pytest.mark.parametrize("factor", [1, 1.2])
def test_densities(typed, factor):
    (name, parameters), (law, point) = typed.split("("), LAWS[typed]
    value = factor * (law.pmf if hasattr(law.dist, "pmf") else law.pdf)(point)
    text = rf"$$\mathrm{{{name}}}({point}; {parameters} = {value:.5f}$$"
    assert is_confirmed(text) == (factor == 1)
