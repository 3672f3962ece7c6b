"""Seeded random problems, composed from the atoms. Each part is written twice: in LaTeX for
Derive, and in CVXPY for a reference that shares nothing with it."""

import random
import re
import warnings
from dataclasses import dataclass
from types import SimpleNamespace

import cvxpy as cp
import numpy as np

from derive.crosscheck import crosscheck
from derive.duality import derive
from derive.errors import InputError, Source
from derive.lowering import solver_source
from derive.semantics import read_problem

DECLARED = {
    "x": r"x_i \in \mathbb{R}^n",
    "y": r"y_i \in \{-1, +1\}",
    "z": r"z_i \in \mathbb{R}",
    "c": "c_i > 0",
    "C": "C > 0",
    "lambda": r"\lambda > 0",
    "gamma": r"\gamma > 0",
    "delta": r"\delta > 0",
    "epsilon": r"\epsilon > 0",
    "tau": r"0 < \tau < 1",
    "D": r"D \in \mathbb{R}^{k \times n}",
    "A": r"A \in \mathbb{R}^{p \times n}",
    "h": r"h \in \mathbb{R}^p",
    "P": r"P \in \mathbb{R}^{n \times n}$, $P \succ 0",
    "v": r"v \in \mathbb{R}^n",
    "q": "q_j > 0",
    "R": "R > 0",
    "X": r"X \in \mathbb{R}^{m \times n}",
    "S": r"S \in \mathbb{S}^n_{++}",
    "G": r"G \in \mathbb{R}^{n \times n}",
    "r": "r > 1",
    "Y": r"Y \in \mathbb{R}^{m \times K}",
}


def margin(d):
    return cp.multiply(d.y, d.score)


def residual(d):
    return d.z - d.score


# In the LaTeX, @s is a row's score, @m its margin and @r its residual.
PER_ROW = [
    (r"\max(0, 1 - @m)", lambda d: cp.pos(1 - margin(d))),
    (r"[1 - @m]_+^2", lambda d: cp.pos(1 - margin(d)) ** 2),
    (r"\log(1 + e^{-@m})", lambda d: cp.logistic(-margin(d))),
    (r"\exp(-@m)", lambda d: cp.exp(-margin(d))),
    (r"(@r)^2", lambda d: residual(d) ** 2),
    (r"|@r|", lambda d: cp.abs(residual(d))),
    (r"\operatorname{huber}_\delta(@r)", lambda d: cp.huber(residual(d), d.delta) / 2),
    (r"\max\{0, |@r| - \epsilon\}", lambda d: cp.pos(cp.abs(residual(d)) - d.epsilon)),
    (
        r"\max\{\tau (@r), (\tau - 1)(@r)\}",
        lambda d: cp.maximum(d.tau * residual(d), (d.tau - 1) * residual(d)),
    ),
    (r"(e^{@s} - z_i @s)", lambda d: cp.exp(d.score) - cp.multiply(d.z, d.score)),
    (r"\sqrt{1 + (@r)^2}", lambda d: cp.norm(cp.vstack([0 * d.z + 1, residual(d)]), axis=0)),
    (r"\max(0, 1 - @m, 1 - 2 @m)", lambda d: cp.maximum(0, 1 - margin(d), 1 - 2 * margin(d))),
]
ROW_WEIGHTS = [
    ("", lambda d: 1),
    ("", lambda d: 1),
    ("c_i", lambda d: d.c),
]
OF_ALL_ROWS = [
    (r"\max_{1 \le i \le m} |@r|", lambda d: cp.max(cp.abs(residual(d)))),
    (r"\max_{i=1,\dots,m} (1 - @m)", lambda d: cp.max(1 - margin(d))),
    (r"\log \sum_{i=1}^m \exp(-@m)", lambda d: cp.log_sum_exp(-margin(d))),
    (r"\sqrt{\sum_{i=1}^m (@r)^2}", lambda d: cp.norm(residual(d))),
]
PENALTIES = [
    (r"\|w\|_2^2", lambda d: cp.sum_squares(d.w)),
    (r"w^\top w", lambda d: cp.sum_squares(d.w)),
    (r"\|w\|_1", lambda d: cp.norm1(d.w)),
    (r"\|w\|_2", lambda d: cp.norm(d.w)),
    (r"\|w\|_\infty", lambda d: cp.norm_inf(d.w)),
    (r"\|D w\|_1", lambda d: cp.norm1(d.D @ d.w)),
    (r"\|D w\|^2", lambda d: cp.sum_squares(d.D @ d.w)),
    (r"\|w - v\|^2", lambda d: cp.sum_squares(d.w - d.v)),
    (r"w^\top P w", lambda d: cp.quad_form(d.w, d.P)),
    (r"v^\top w", lambda d: d.v @ d.w),
    (r"\sum_{j=1}^n q_j |w_j|", lambda d: d.q @ cp.abs(d.w)),
    (r"\sum_{j=1}^n w_j \log w_j", lambda d: -cp.sum(cp.entr(d.w))),
    (r"\sum_{j=1}^n w_j \log \frac{w_j}{q_j}", lambda d: cp.sum(cp.rel_entr(d.w, d.q))),
    (r"\left(-\sum_{j=1}^n \log w_j\right)", lambda d: -cp.sum(cp.log(d.w))),
    (r"\left(-\sum_{j=1}^n \sqrt{w_j}\right)", lambda d: -cp.sum(cp.sqrt(d.w))),
    (r"\sum_{j=1}^n \frac{q_j}{w_j}", lambda d: d.q @ cp.inv_pos(d.w)),
]
CONSTRAINTS = [
    (r"w \ge 0", lambda d: d.w >= 0),
    (r"-q_j \le w_j \le q_j", lambda d: cp.abs(d.w) <= d.q),
    (r"\sum_{j=1}^n w_j = 1", lambda d: cp.sum(d.w) == 1),
    (r"A w \le h", lambda d: d.A @ d.w <= d.h),
    (r"h = A w", lambda d: d.A @ d.w == d.h),
    (r"\|w\|_2 \le R", lambda d: cp.norm(d.w) <= d.R),
    (r"R \ge \|w\|_1", lambda d: cp.norm1(d.w) <= d.R),
    (r"\|w\|_\infty \le R", lambda d: cp.norm_inf(d.w) <= d.R),
    (r"\|w - v\|^2 \le R^2", lambda d: cp.norm(d.w - d.v) <= d.R),
    (r"w^\top P w \le R", lambda d: cp.quad_form(d.w, d.P) <= d.R),
    (r"\|A w - h\|_2 \le R", lambda d: cp.norm(d.A @ d.w - d.h) <= d.R),
    (r"\sum_{j=1}^n e^{w_j} \le 2 n", lambda d: cp.sum(cp.exp(d.w)) <= 2 * d.n),
    (r"\log \sum_{j=1}^n \exp(w_j) \le R", lambda d: cp.log_sum_exp(d.w) <= d.R),
]
POWER_LOSSES = [
    (r"\sum_{i=1}^m |@r|^{3/2}", lambda d: cp.sum(cp.abs(residual(d)) ** 1.5)),
    (r"\sum_{i=1}^m c_i |@r|^3", lambda d: d.c @ cp.abs(residual(d)) ** 3),
    (r"\sum_{i=1}^m |@r|^r", lambda d: cp.sum(cp.power(cp.abs(residual(d)), d.r, approx=False))),
    (r"\left(\sum_{i=1}^m |@r|^3\right)^{1/3}", lambda d: cp.pnorm(residual(d), 3)),
    (r"\sum_{i=1}^m \max(0, 1 - @m)^3", lambda d: cp.sum(cp.pos(1 - margin(d)) ** 3)),
]
POWER_PENALTIES = [
    (r"\|w\|_3", lambda d: cp.pnorm(d.w, 3)),
    (r"\|D w\|_{3/2}", lambda d: cp.pnorm(d.D @ d.w, 1.5)),
    (r"\|w - v\|_r", lambda d: cp.pnorm(d.w - d.v, d.r, approx=False)),
    (r"\|w\|_2^3", lambda d: cp.norm(d.w) ** 3),
    (r"\sum_{j=1}^n w_j^{3/2}", lambda d: cp.sum(d.w**1.5)),
    (r"\left(-\sum_{j=1}^n w_j^{1/3}\right)", lambda d: -cp.sum(d.w ** (1 / 3))),
    (r"\left(-\left(\prod_{j=1}^n w_j\right)^{1/n}\right)", lambda d: -cp.geo_mean(d.w)),
    (r"\lambda_{\max}(S + \operatorname{diag}(w))", lambda d: cp.lambda_max(d.S + cp.diag(d.w))),
    (
        r"\left(-\log\det(S + \operatorname{diag}(w))\right)",
        lambda d: -cp.log_det(d.S + cp.diag(d.w)),
    ),
]
POWER_CONSTRAINTS = [
    (r"\|w\|_3 \le R", lambda d: cp.pnorm(d.w, 3) <= d.R),
    (r"\sum_{j=1}^n |w_j|^{3/2} \le R", lambda d: cp.sum(cp.abs(d.w) ** 1.5) <= d.R),
    (r"S \succeq \operatorname{diag}(w)", lambda d: d.S >> cp.diag(d.w)),
    (
        r"\begin{bmatrix} S & w \\ w^\top & R \end{bmatrix} \succeq 0",
        lambda d: cp.matrix_frac(d.w, d.S) <= d.R,
    ),
]
SYMMETRIC_LOSSES = [
    (r"\|W - G\|_F^2", lambda d: cp.sum_squares(d.W - d.G)),
    (r"\|W - S\|_F^2", lambda d: cp.sum_squares(d.W - d.S)),
    (r"\|W - G\|_*", lambda d: cp.normNuc(d.W - d.G)),
    (r"\|W - S\|_2", lambda d: cp.sigma_max(d.W - d.S)),
    (r"\sum_{j=1}^n \sum_{l=1}^n |W_{jl} - G_{jl}|", lambda d: cp.sum(cp.abs(d.W - d.G))),
]
SYMMETRIC_PENALTIES = [
    (r"\operatorname{tr}(S W)", lambda d: cp.trace(d.S @ d.W)),
    (r"\langle G, W \rangle", lambda d: cp.sum(cp.multiply(d.G, d.W))),
    (r"\left(-\log\det W\right)", lambda d: -cp.log_det(d.W)),
    (r"\left(-\log\det(S + W)\right)", lambda d: -cp.log_det(d.S + d.W)),
    (r"\lambda_{\max}(W)", lambda d: cp.lambda_max(d.W)),
    (r"\left(-\lambda_{\min}(W + S)\right)", lambda d: -cp.lambda_min(d.W + d.S)),
    (r"\operatorname{tr}(W^{-1})", lambda d: cp.tr_inv(d.W)),
    (r"v^\top W^{-1} v", lambda d: cp.matrix_frac(d.v, d.W)),
    (r"\|W\|_*", lambda d: cp.normNuc(d.W)),
    (r"\sum_{j \ne l} |W_{jl}|", lambda d: cp.sum(cp.multiply(1 - np.eye(d.n), cp.abs(d.W)))),
]
SYMMETRIC_CONSTRAINTS = [
    (r"W \succeq 0", lambda d: d.W >> 0),
    (r"W \preceq S", lambda d: d.W << d.S),
    (r"\operatorname{tr} W = R", lambda d: cp.trace(d.W) == d.R),
    (r"\operatorname{diag}(W) = \mathbf{1}", lambda d: cp.diag(d.W) == 1),
    (r"W \ge 0", lambda d: d.W >= 0),
    (r"\operatorname{tr}(W^{-1}) \le 5 R", lambda d: cp.tr_inv(d.W) <= 5 * d.R),
    (r"\|W\|_2 \le R", lambda d: cp.sigma_max(d.W) <= d.R),
    (r"\log\det W \ge -R", lambda d: cp.log_det(d.W) >= -d.R),
    (r"(\det W)^{1/n} \ge R", lambda d: cp.log_det(d.W) >= d.n * np.log(d.R)),
    (
        r"\begin{bmatrix} W & v \\ v^\top & R \end{bmatrix} \succeq 0",
        lambda d: cp.matrix_frac(d.v, d.W) <= d.R,
    ),
]
SPECTRAL_PENALTIES = [
    (r"\|W\|_*", lambda d: cp.normNuc(d.W)),
    (r"\|W\|_2", lambda d: cp.sigma_max(d.W)),
]
SPECTRAL_CONSTRAINTS = [(r"\|W\|_* \le R", lambda d: cp.normNuc(d.W) <= d.R)]
MATRIX_LOSSES = [
    (r"\|X W - Y\|_F^2", lambda d: cp.sum_squares(d.X @ d.W - d.Y)),
    (r"\|X W - Y\|_F", lambda d: cp.norm(d.X @ d.W - d.Y, "fro")),
    (
        r"\sum_{i=1}^m \sum_{k=1}^K \left| \sum_{j=1}^n X_{ij} W_{jk} - Y_{ik} \right|",
        lambda d: cp.sum(cp.abs(d.X @ d.W - d.Y)),
    ),
    (
        r"\sum_{i=1}^m \log \sum_{k=1}^K \exp\left(Y_{ik} + \sum_{j=1}^n X_{ij} W_{jk}\right)",
        lambda d: cp.sum(cp.log_sum_exp(d.Y + d.X @ d.W, axis=1)),
    ),
]
MATRIX_PENALTIES = [
    (r"\|W\|_F^2", lambda d: cp.sum_squares(d.W)),
    (r"\sum_{j=1}^n \|W_{j,:}\|_2", lambda d: cp.sum(cp.norm(d.W, axis=1))),
    (r"\sum_{k=1}^K \|W_{:,k}\|_\infty", lambda d: cp.sum(cp.max(cp.abs(d.W), axis=0))),
    (r"\sum_{j=1}^n \sum_{k=1}^K |W_{jk}|", lambda d: cp.sum(cp.abs(d.W))),
]
MATRIX_CONSTRAINTS = [
    (r"W_{jk} \ge 0", lambda d: d.W >= 0),
    (r"\sum_{k=1}^K W_{jk} = 1", lambda d: cp.sum(d.W, axis=1) == 1),
    (r"\|W\|_F \le R", lambda d: cp.norm(d.W, "fro") <= d.R),
    (r"\|W_{j,:}\|_2 \le R", lambda d: cp.norm(d.W, axis=1) <= d.R),
]
LOSS_SCALES = [
    ("", lambda d: 1),
    ("C", lambda d: d.C),
    (r"\frac{1}{m}", lambda d: 1 / d.m),
    (r"\frac{C}{2m}", lambda d: d.C / (2 * d.m)),
    ("0.3", lambda d: 0.3),
]
PENALTY_SCALES = [
    (r"\frac12", lambda d: 0.5),
    (r"\lambda", lambda d: getattr(d, "lambda")),
    (r"\frac{\gamma}{2}", lambda d: d.gamma / 2),
    (r"\frac{1}{\gamma n}", lambda d: 1 / (d.gamma * d.n)),
    ("3", lambda d: 3),
]


@dataclass(frozen=True)
class Composed:
    sign: int  # -1 for a maximum of the negated terms
    variables: str
    terms: list  # of (scale, function)
    constraints: list

    @property
    def latex(self):
        signs = ["+" * bool(k) if self.sign > 0 else "-" for k in range(len(self.terms))]
        parts = [f"{s} {c[0]} {f[0]}" for s, (c, f) in zip(signs, self.terms, strict=True)]
        body = " ".join(parts)
        if self.constraints:
            body += r" \quad \text{s.t.} \quad " + r", \quad ".join(c[0] for c in self.constraints)
        score = r"(w^\top x_i + b)" if "b" in self.variables else r"w^\top x_i"
        body = body.replace("@r", "z_i - @s").replace("@m", "y_i @s").replace("@s", score)
        used = {word.lstrip("\\") for word in re.findall(r"\\[a-zA-Z]+|[a-zA-Z]", body)}
        facts = ", ".join(f"${fact}$" for name, fact in DECLARED.items() if name in used)
        sense = "min" if self.sign > 0 else "max"
        return f"\\[ \\{sense}_{{{self.variables}}} {body} \\]\nwhere {facts}.\n"

    def optimum(self, data):
        d = SimpleNamespace(**data)
        d.w, d.W = cp.Variable(d.n), cp.Variable((d.n, data.get("K", 1)))
        if "mathbb{S}" in self.variables:
            d.W = cp.Variable((d.n, d.n), symmetric=True)
        if "x" in data:
            d.xi = cp.Variable(d.m)
            d.score = d.x @ d.w + (cp.Variable() if "b" in self.variables else 0)
        objective = sum(scale[1](d) * function[1](d) for scale, function in self.terms)
        problem = cp.Problem(cp.Minimize(objective), [c[1](d) for c in self.constraints])
        with warnings.catch_warnings(action="ignore"):
            problem.solve(cp.CLARABEL)
        return self.sign * problem.solution.opt_val


def with_cones(draw):
    """A problem with at least one power, function of a matrix, or symmetric variable."""
    if (kind := draw.random()) < 0.5:
        variables, loss = r"W \in \mathbb{S}^n", draw.choice(SYMMETRIC_LOSSES)
        penalties = draw.sample(SYMMETRIC_PENALTIES, draw.choice([1, 1, 2]))
        constraints = SYMMETRIC_CONSTRAINTS
    elif kind < 0.6:
        variables, loss = r"W \in \mathbb{R}^{n \times K}", draw.choice(MATRIX_LOSSES)
        penalties = [draw.choice(SPECTRAL_PENALTIES)]
        constraints = MATRIX_CONSTRAINTS + SPECTRAL_CONSTRAINTS
    else:
        variables, loss = draw.choice(["w", "w, b"]), draw.choice(POWER_LOSSES + OF_ALL_ROWS[:2])
        penalties = [draw.choice(POWER_PENALTIES), *draw.sample(PENALTIES, draw.choice([0, 0, 1]))]
        constraints = POWER_CONSTRAINTS * 2 + CONSTRAINTS
    terms = [(draw.choice(PENALTY_SCALES), term) for term in (loss, *penalties)]
    chosen = list(dict.fromkeys(draw.sample(constraints, draw.choice([0, 1, 1, 2]))))
    return Composed(draw.choice([1, 1, -1]), variables, terms, chosen)


def composed(seed):
    draw, slacks = random.Random(seed), []
    if seed % 2:
        return with_cones(draw)
    if draw.random() < 0.15:
        variables, loss = r"W \in \mathbb{R}^{n \times K}", draw.choice(MATRIX_LOSSES)
        penalties, constraints = MATRIX_PENALTIES, MATRIX_CONSTRAINTS
    else:
        variables, penalties, constraints = draw.choice(["w", "w, b"]), PENALTIES, CONSTRAINTS
        (weight, of_row), (text, function) = draw.choice(ROW_WEIGHTS), draw.choice(PER_ROW)
        loss = (
            rf"\sum_{{i=1}}^m {weight} {text}",
            lambda d: cp.sum(cp.multiply(of_row(d), function(d))),
        )
        if (form := draw.random()) < 0.2:
            loss = draw.choice(OF_ALL_ROWS)
        elif form < 0.4:  # the same through slacks, which puts the function into a constraint
            variables += r", \xi"
            loss = rf"\sum_{{i=1}}^m {weight} \xi_i", lambda d: cp.sum(cp.multiply(of_row(d), d.xi))
            slacks = [(rf"{text} \le \xi_i", lambda d: function(d) <= d.xi)]
    terms = [(draw.choice(LOSS_SCALES), loss)]
    for penalty in draw.sample(penalties, draw.choice([0, 1, 1, 1, 2])):
        terms.append((draw.choice(PENALTY_SCALES), penalty))
    draw.shuffle(terms)
    chosen = draw.sample(constraints, draw.choice([0, 0, 1, 1, 2]))
    return Composed(draw.choice([1, 1, -1]), variables, terms, slacks + chosen)


def outcome(problem):
    """One of "agree", "refused", "no optimum" and "disagree", and the details."""
    try:
        derivation = derive(read_problem(Source("composed.tex", problem.latex)))
        check = crosscheck(derivation, solver_source(derivation))
    except InputError as error:
        return "refused", error.message
    if not check.passed:
        return "no optimum" if check.passed is None else "disagree", check.reason
    expected = problem.optimum(check.instance)
    if check.dual is None or abs(check.solver - expected) > 1e-5 * max(1, abs(expected)):
        return "disagree", f"dual {check.dual}, solver {check.solver}, reference {expected}"
    return "agree", ""
