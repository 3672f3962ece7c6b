"""Problems with a loss for each row, written in many ways, and seeded data for them."""

from functools import cache

import numpy as np

from derive.duality import derive
from derive.errors import Source
from derive.semantics import read_problem

RIDGE = r"\frac12 \|w\|^2"
SCORE = r"(w^\top x_i + b)"
RESIDUAL = r"t_i - w^\top x_i - b"
SUM = r"\sum_{i=1}^m"
HINGE = rf"\max(0, 1 - y_i {SCORE})"
LOGISTIC = rf"\log(1 + \exp(-y_i {SCORE}))"
DECLARED = {
    "x_i": r"x_i \in \mathbb{R}^n",
    "y_i": r"y_i \in \{-1, +1\}",
    "t_i": r"t_i \in \mathbb{R}",
    "c_i": "c_i > 0",
    "k_i": r"k_i \ge 0",
    "C": "C > 0",
    r"\lambda": r"\lambda > 0",
    r"\epsilon": r"\epsilon \ge 0",
    r"\delta": r"\delta > 0",
    r"\tau": r"0 < \tau < 1",
    "v_j": "v_j > 0",
}
BOX, LINEAR = ("dual_coordinate_ascent", "proximal_newton"), ("proximal_newton",)
SPARING, SMOOTH = ("sieved_newton",), ("smooth_newton",)
DESCENT = ("working_set_descent",)

# The methods that should be chosen, the variables, the objective, and any constraints.
# fmt: off
PROBLEMS = {
    "slack svm": (BOX, r"w, b, \xi", rf"{RIDGE} + C {SUM} \xi_i",
                  rf"y_i {SCORE} \ge 1 - \xi_i", r"\xi_i \ge 0"),
    "hinge svm": (BOX, "w, b", rf"\frac{{\lambda}}{{2}} \|w\|^2 + \frac1m {SUM} {HINGE}"),
    "no bias": (BOX, "w", rf"{RIDGE} + C {SUM} \max(0, 1 - y_i w^\top x_i)"),
    "penalised bias": (BOX, "w, b", rf"{RIDGE} + \frac12 b^2 + C {SUM} {HINGE}"),
    "margins and costs": (BOX, r"w, b, \xi", rf"{RIDGE} + {SUM} c_i \xi_i",
                          rf"y_i {SCORE} + \xi_i \ge k_i", r"\xi_i \ge 0"),
    "scaled slack": (BOX, r"w, b, \xi", rf"{RIDGE} + C {SUM} \xi_i",
                     rf"y_i {SCORE} \ge 1 - \xi_i / c_i", r"\xi_i \ge 0"),
    "hard constraints": (BOX, "w, b", rf"{RIDGE} + {SUM} |{RESIDUAL}|", r"w^\top x_i + b \ge t_i"),
    "squared slack": (BOX, r"w, b, \xi", rf"{RIDGE} + \frac{{C}}{{2}} {SUM} \xi_i^2",
                      rf"y_i {SCORE} \ge 1 - \xi_i"),
    "both slack costs": (BOX, r"w, b, \xi", rf"{RIDGE} + {SUM} (C \xi_i + \lambda \xi_i^2)",
                         rf"y_i {SCORE} \ge 1 - \xi_i", r"\xi_i \ge 0"),
    "nu svm": (BOX, r"w, b, \xi, \rho", rf"{RIDGE} - \tau \rho + \frac1m {SUM} \xi_i",
               rf"y_i {SCORE} \ge \rho - \xi_i", r"\xi_i \ge 0", r"\rho \ge 0"),
    "one class": (BOX, r"w, \xi, \rho", rf"{RIDGE} - \rho + \frac{{1}}{{\tau m}} {SUM} \xi_i",
                  r"w^\top x_i \ge \rho - \xi_i", r"\xi_i \ge 0"),
    "enclosing ball": (BOX, r"s, w, \xi", rf"s + \frac{{1}}{{\tau m}} {SUM} \xi_i",
                       r"\|x_i - w\|^2 \le s + \xi_i", r"\xi_i \ge 0", r"s \ge 0"),
    "svr": (BOX, r"w, b, \xi, \xi^*", rf"{RIDGE} + C {SUM} (\xi_i + \xi_i^*)",
            rf"{RESIDUAL} \le \epsilon + \xi_i", r"w^\top x_i + b - t_i \le \epsilon + \xi_i^*",
            r"\xi_i, \xi_i^* \ge 0"),
    "nu svr": (BOX, r"w, b, \xi, \xi^*, e",
               rf"{RIDGE} + C (\tau e + \frac1m {SUM} (\xi_i + \xi_i^*))",
               rf"{RESIDUAL} \le e + \xi_i", r"w^\top x_i + b - t_i \le e + \xi_i^*",
               r"\xi_i, \xi_i^* \ge 0", r"e \ge 0"),
    "svr with one slack": (BOX, r"w, b, \xi", rf"{RIDGE} + C {SUM} \xi_i",
                           rf"|{RESIDUAL}| \le \epsilon + \xi_i", r"\xi_i \ge 0"),
    "insensitive loss": (BOX, "w, b", rf"{RIDGE} + C {SUM} \max(0, |{RESIDUAL}| - \epsilon)"),
    "its square": (BOX, "w, b", rf"{RIDGE} + C {SUM} \max(0, |{RESIDUAL}| - \epsilon)^2"),
    "three pieces": (BOX, "w, b", rf"{RIDGE} + {SUM} \max(0, {RESIDUAL} - \epsilon, "
                     r"2 (w^\top x_i + b - t_i) - \delta)"),
    "weighted ridge": (BOX, "w, b", rf"\sum_{{j=1}}^n v_j (w_j - 1)^2 + {SUM} {HINGE}"),
    "signed weights": (BOX[:1] + SPARING, "w, b", rf"{RIDGE} + {SUM} {HINGE}", r"w \ge 0"),
    "elastic hinge": (BOX[:1] + SPARING, "w, b", rf"{RIDGE} + \lambda \|w\|_1 + {SUM} {HINGE}"),
    "sparse hinge": (SPARING, "w, b", rf"\lambda \|w\|_1 + {SUM} {HINGE}"),
    "quantile": (LINEAR, "w, b", rf"{SUM} \max(\tau ({RESIDUAL}), (\tau - 1)({RESIDUAL}))"),
    "quantile in parts": (LINEAR, "w, b, p, q", rf"{SUM} (\tau p_i + (1 - \tau) q_i)",
                          rf"{RESIDUAL} = p_i - q_i", r"p_i \ge 0", r"q_i \ge 0"),
    "deviations": (LINEAR, "w, b, s", rf"{SUM} s_i", rf"-s_i \le {RESIDUAL} \le s_i"),
    "logistic": (SMOOTH, "w, b", rf"{RIDGE} + C {SUM} {LOGISTIC}"),
    "plain logistic": (SMOOTH, "w, b", rf"{SUM} {LOGISTIC}"),
    "normalised costs": (SMOOTH, "w, b",
                         rf"{RIDGE} + {SUM} \frac{{c_i}}{{\sum_{{l=1}}^m c_l}} {LOGISTIC}"),
    "poisson": (SMOOTH, "w, b", rf"{RIDGE} + {SUM} (\exp{SCORE} - k_i {SCORE})"),
    "squared hinge": (SMOOTH, "w, b", rf"{RIDGE} + C {SUM} {HINGE}^2"),
    "huber": (SMOOTH, "w, b", rf"{RIDGE} + {SUM} \operatorname{{huber}}_\delta({RESIDUAL})"),
    "least squares": (SMOOTH, "w, b, e", rf"{RIDGE} + {SUM} k_i e_i^2",
                      r"t_i = w^\top x_i + b + e_i"),
    "log cosh": (SMOOTH, "w, b",
                 rf"{RIDGE} + {SUM} \log(\exp({RESIDUAL}) + \exp(w^\top x_i + b - t_i))"),
    "soft absolute": (SMOOTH, "w, b", rf"{RIDGE} + {SUM} \sqrt{{1 + ({RESIDUAL})^2}}"),
    "fourth power": (SMOOTH, "w, b", rf"{RIDGE} + {SUM} ({RESIDUAL})^4"),
    "mixed losses": (SMOOTH, "w, b", rf"{RIDGE} + {SUM} ({LOGISTIC} + \exp(-y_i {SCORE}))"),
    "lasso": (DESCENT, "w, b", rf"\frac12 {SUM} ({RESIDUAL})^2 + \lambda \|w\|_1"),
    "elastic net": (DESCENT, "w, b", rf"{SUM} ({RESIDUAL})^2 + \lambda \|w\|_1 + {RIDGE}"),
    "sparse logistic": (DESCENT, "w, b", rf"{SUM} {LOGISTIC} + \sum_{{j=1}}^n v_j |w_j|"),
    "nonnegative": (DESCENT, "w", rf"{SUM} (t_i - w^\top x_i)^2", r"w \ge 0"),
    "nonnegative lasso": (DESCENT, "w", rf"{SUM} (t_i - w^\top x_i)^2 + \lambda \|w\|_1",
                          r"w \ge 0"),
}
# fmt: on


def text(variables: str, objective: str, *constraints: str) -> str:
    subject = r" \quad \text{s.t.} \quad " + r", \quad ".join(constraints) if constraints else ""
    formula = rf"\min_{{{variables}}} {objective}{subject}"
    facts = (f"${fact}$" for symbol, fact in DECLARED.items() if symbol in formula)
    return rf"\[ {formula} \] where {', '.join(facts)}."


def derived(latex: str, kernel: str = ""):
    return derive(read_problem(Source("problem.tex", latex), kernel=kernel))


@cache
def derivation_of(name: str, kernel: str = ""):
    return derived(text(*PROBLEMS[name][1:]), kernel)


def instance(m: int = 60, n: int = 5, seed: int = 0, density: float = 1.0) -> dict:
    """Values for every symbol above. Some of the weights k are zero."""
    rng = np.random.default_rng(seed)
    x = (rng.standard_normal((m, n)) + rng.uniform(0, 1, n)) * (rng.random((m, n)) < density)
    score = x @ rng.standard_normal(n)
    t = (score - score.mean()) / score.std() + 0.7 * rng.standard_normal(m)
    arrays = {"x": x, "t": t, "y": np.sign(t), "c": rng.uniform(0.5, 2, m)}
    arrays |= {"k": rng.integers(0, 4, m).astype(float), "v": rng.uniform(0.5, 2, n)}
    return arrays | {"C": 2.0, "lambda": 1.5, "epsilon": 0.2, "delta": 0.5, "tau": 0.6}
