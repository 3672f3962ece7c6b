"""Seeded problems whose terms couple the weights. `scale` multiplies the amount of data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from workloads import _correlated as correlated

ROWS = r"$X \in \mathbb{R}^{m \times n}$, $\lambda > 0$"
KINKS = r"\lambda \sum_{t=2}^{n-1} |x_{t-1} - 2 x_t + x_{t+1}|"
Random = np.random.Generator


@dataclass(frozen=True)
class Case:
    text: str
    data: dict[str, Any]


def softmax(rng: Random, scale: float = 1) -> Case:
    Z = correlated(rng, round(20_000 * scale), 100, 0.7)
    noisy = Z @ rng.normal(0, 0.25, (100, 10)) + rng.gumbel(size=(len(Z), 10))
    return Case(
        r"\[ \min_{w, b} \frac12 \sum_{k=1}^K \|w_k\|^2 + \sum_{i=1}^m \Big(\log \sum_{k=1}^K"
        r" \exp(w_k^\top x_i + b_k) - \sum_{k=1}^K Y_{ik} (w_k^\top x_i + b_k)\Big) \]"
        r" $x_i \in \mathbb{R}^n$, $w_k \in \mathbb{R}^n$",
        {"x": Z + rng.uniform(0, 2, 100), "Y": np.eye(10)[noisy.argmax(axis=1)]},
    )


def multi_task(rng: Random, scale: float = 1) -> Case:
    X = np.asfortranarray(correlated(rng, 300, round(5_000 * scale), 0.7))
    Y = X[:, :: X.shape[1] // 50][:, :50] @ rng.normal(size=(50, 20)) + rng.normal(0, 2, (300, 20))
    return Case(
        rf"\[ \min_W \frac12 \|Y - X W\|_F^2 + \lambda \sum_{{j=1}}^n \|W_{{j,:}}\|_2 \] {ROWS},"
        r" $Y \in \mathbb{R}^{m \times T}$",
        {"X": X, "Y": Y, "lambda_": np.linalg.norm(X.T @ Y, axis=1).max() / 10},
    )


def precision_matrix(rng: Random, scale: float = 1) -> Case:
    size = round(300 * scale**0.5)
    return Case(
        r"\[ \min_{M \succ 0} \operatorname{tr}(S M) - \log\det M + \lambda \sum_{i \ne j}"
        r" |M_{ij}| \] $S \in \mathbb{S}^p_+$, $M \in \mathbb{S}^p$, $\lambda > 0$",
        {"S": np.corrcoef(correlated(rng, 2 * size, size, 0.7).T), "lambda_": 0.08},
    )


def transport(rng: Random, scale: float = 1) -> Case:
    size = round(1_000 * scale**0.5)
    C = cdist(rng.normal(size=(size, 2)), rng.normal(1, [2, 0.5], (size, 2)), "sqeuclidean")
    a, b = rng.dirichlet(np.full(size, 5.0), 2)
    return Case(
        r"\[ \min_P \sum_{i=1}^m \sum_{j=1}^n (C_{ij} P_{ij} + \epsilon P_{ij} \log P_{ij}) \quad"
        r" \text{s.t.} \quad \sum_{j=1}^n P_{ij} = a_i, \quad \sum_{i=1}^m P_{ij} = b_j \]"
        r" $\epsilon > 0$",
        {"C": C / C.max(), "a": a, "b": b, "epsilon": 0.002},
    )


def _ramps(rng: Random, length: float) -> Any:
    return np.repeat(rng.uniform(-0.5, 0.5, round(length / 100)), 100).cumsum()


def trend(rng: Random, scale: float = 1) -> Case:
    return Case(
        rf"\[ \min_x \frac12 \sum_{{t=1}}^n (y_t - x_t)^2 + {KINKS} \] $\lambda > 0$",
        {"y": rng.normal(_ramps(rng, 50_000 * scale), 5), "lambda_": 500.0},
    )


def quantile_trend(rng: Random, scale: float = 1) -> Case:
    line = _ramps(rng, 150_000 * scale)
    return Case(
        rf"\[ \min_x \sum_{{t=1}}^n \max(\tau (y_t - x_t), (\tau - 1)(y_t - x_t)) + {KINKS} \]"
        r" $\lambda > 0$, $0 < \tau < 1$",
        {"y": line + 5 * rng.standard_t(3, len(line)), "lambda_": 20.0, "tau": 0.9},
    )


def overlapping_groups(rng: Random, scale: float = 1) -> Case:
    x = correlated(rng, round(3_000 * scale), 400, 0.7) + rng.uniform(0, 2, 400)
    y = x[:, :60] @ rng.normal(size=60) + rng.standard_t(2, len(x))
    groups = [list(range(k, k + 10)) for k in range(0, 391, 5)]
    return Case(
        r"\[ \min_w \sum_{i=1}^m \operatorname{huber}(y_i - x_i^\top w) + \lambda \sum_{g=1}^K"
        r" \|w_{G_g}\|_2 \] $x_i \in \mathbb{R}^n$, $G_g \subseteq \{1, \dots, n\}$, $\lambda > 0$",
        {"x": x, "y": y, "G": groups, "lambda_": 2 * len(x) ** 0.5},
    )


def robust_tasks(rng: Random, scale: float = 1) -> Case:
    X = correlated(rng, round(900 * scale), 200, 0.7)
    Y = X[:, ::10] @ rng.normal(size=(20, 8)) + rng.standard_t(2, (len(X), 8))
    return Case(
        r"\[ \min_W \sum_{i=1}^m \sum_{k=1}^T \operatorname{huber}(Y_{ik} - \sum_{j=1}^n X_{ij}"
        rf" W_{{jk}}) + \lambda \sum_{{j=1}}^n \|W_{{j,:}}\|_2 \] {ROWS},"
        r" $Y \in \mathbb{R}^{m \times T}$",
        {"X": X, "Y": Y, "lambda_": 2 * len(X) ** 0.5},
    )


def logistic_groups(rng: Random, scale: float = 1) -> Case:
    data = overlapping_groups(rng, scale).data
    return Case(
        r"\[ \min_w \sum_{i=1}^m \log(1 + \exp(-y_i x_i^\top w)) + \lambda \sum_{g=1}^K"
        r" \|w_{G_g}\|_2 \] $x_i \in \mathbb{R}^n$, $G_g \subseteq \{1, \dots, n\}$, $\lambda > 0$",
        data | {"y": np.sign(data["y"] - np.median(data["y"])), "lambda_": data["lambda_"] / 5},
    )


def lasso(rng: Random, rows: int, columns: int) -> Case:
    X = np.asfortranarray(correlated(rng, rows, columns, 0.7))
    signal = X[:, ::50] @ rng.normal(size=columns // 50)
    y = rng.normal(signal, signal.std() / 3)
    return Case(
        rf"\[ \min_w \frac12 \|y - X w\|_2^2 + \lambda \|w\|_1 \] {ROWS}",
        {"X": X, "y": y, "lambda_": abs(X.T @ y).max() / 50},
    )


def control(rng: Random, states: int = 12, inputs: int = 4, steps: int = 20) -> Case:
    A, B = rng.normal(size=(states, states)), rng.normal(size=(states, inputs))
    return Case(
        r"\[ \min_{x, u} \sum_{t=1}^T x_t^\top Q x_t + \sum_{t=1}^{T-1} u_t^\top R u_t \quad"
        r" \text{s.t.} \quad x_{t+1} = A x_t + B u_t, \; t = 1, \dots, T-1, \quad x_1 = s, \quad"
        r" -c \le u_t \le c \] $Q \succeq 0$, $R \succeq 0$, $x_t \in \mathbb{R}^n$,"
        r" $u_t \in \mathbb{R}^m$, $c \in \mathbb{R}$",
        {"A": A / abs(np.linalg.eigvals(A)).max(), "B": B, "s": rng.normal(0, 3, states)}
        | {"Q": np.eye(states), "R": np.eye(inputs) / 10, "c": 0.5, "T": steps + 1},
    )
