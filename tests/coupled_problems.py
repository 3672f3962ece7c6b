"""Problems whose terms couple the weights, each with its method, data and a CVXPY model."""

import cvxpy as cp
import numpy as np

ROWS = r"$X \in \mathbb{R}^{m \times n}$"
TASKS = ROWS + r", $Y \in \mathbb{R}^{m \times T}$"
CLASSES = r"$x_i \in \mathbb{R}^n$, $w_k \in \mathbb{R}^n$, $Y_{ik} \in \{0, 1\}$"
SOFTMAX = (
    r"\sum_{i=1}^m \Big(\log \sum_{k=1}^K \exp(w_k^\top x_i + b_k)"
    r" - \sum_{k=1}^K Y_{ik} (w_k^\top x_i + b_k) \Big)"
)
FIT = r"\frac12 \|Y - X W\|_F^2"
PLAN = r"\sum_{i=1}^m \sum_{j=1}^n (C_{ij} P_{ij} + \epsilon P_{ij} \log P_{ij})"
SUMS = r"\quad \text{s.t.} \quad \sum_{j=1}^n P_{ij} = a_i, \quad \sum_{i=1}^m P_{ij}"
NEAR = r"\frac12 \sum_{t=1}^n (y_t - x_t)^2"
BENDS = r"\lambda \sum_{t=2}^{n-1} |x_{t-1} - 2 x_t + x_{t+1}|"
GROUPS = r"\lambda \sum_{g=1}^K \|w_{G_g}\|_2"
IN_GROUPS = r"$x_i \in \mathbb{R}^n$, $G_g \subseteq \{1, \dots, n\}$"
SYMMETRIC = r"$S \in \mathbb{S}^p$, $M \in \mathbb{S}^p$"


def instance(seed=0, m=30, n=6, K=3):
    random = np.random.default_rng(seed)
    X = random.normal(size=(m, n)) + random.uniform(0, 2, n)
    scores = (X - X.mean(axis=0))[:, :2] @ random.normal(size=(2, K)) + random.normal(size=(m, K))
    scores[:K] += 9 * np.eye(K)
    return {
        "X": X,
        "scores": scores,
        "one_hot": np.eye(K)[scores.argmax(axis=1)],
        "y": scores[:, 0],
        "signs": np.sign(scores[:, 0]),
        "C": random.uniform(size=(m, n)),
        "a": random.dirichlet(np.full(m, 3.0)),
        "b": random.dirichlet(np.full(n, 3.0)),
        "S": np.corrcoef(X.T),
        "G": [list(range(k, k + 3)) for k in range(0, n - 2)],
    }


def _scores(d, loss, penalty, offset=True):
    W = cp.Variable((d["X"].shape[1], d["scores"].shape[1]))
    b = np.ones((len(d["X"]), 1)) @ cp.Variable((1, W.shape[1])) if offset else 0
    return (loss(d["X"] @ W + b) + penalty(W),)


def _softmax(d, penalty):
    def loss(U):
        return cp.sum(cp.log_sum_exp(U, axis=1)) - cp.sum(cp.multiply(d["one_hot"], U))

    return _scores(d, loss, penalty)


def _tasks(d, penalty):
    return _scores(d, lambda U: cp.sum_squares(d["scores"] - U) / 2, penalty, offset=False)


def _rows_apart(W):
    return cp.sum(cp.norm(W, axis=1))


def _transport(d, columns):
    P = cp.Variable(d["C"].shape)
    cost = cp.sum(cp.multiply(d["C"], P)) - 0.05 * cp.sum(cp.entr(P))
    extra, *constraints = columns(cp.sum(P, axis=0))
    return cost + extra, cp.sum(P, axis=1) == d["a"], *constraints


def _series(d, model):
    return model(x := cp.Variable(len(d["y"])), d["y"] - x)


def _groups(d, loss):
    w = cp.Variable(d["X"].shape[1])
    return (loss(d["X"] @ w) + 0.7 * sum(cp.norm(w[group]) for group in d["G"]),)


def _symmetric(d, model):
    return model(cp.Variable(d["S"].shape, symmetric=True), 1 - np.eye(len(d["S"])))


CLASS_DATA, TASK_DATA = {"x": "X", "Y": "one_hot"}, {"X": "X", "Y": "scores"}
PLAN_DATA = {"C": "C", "a": "a", "b": "b"}
# The method, the text, which of `instance` each symbol takes, and the objective and constraints.
PROBLEMS = {
    "softmax": (
        "kronecker_newton",
        rf"\[ \min_{{w, b}} \frac12 \sum_{{k=1}}^K \|w_k\|^2 + {SOFTMAX} \] {CLASSES}",
        CLASS_DATA,
        lambda d: _softmax(d, lambda W: cp.sum_squares(W) / 2),
    ),
    "many labels": (
        "kronecker_newton",
        r"\[ \min_{w, b} \lambda \sum_{k=1}^K \|w_k\|^2 + \sum_{i=1}^m \sum_{k=1}^K"
        rf" \log(1 + \exp(-(2 Y_{{ik}} - 1)(w_k^\top x_i + b_k))) \] {CLASSES}",
        CLASS_DATA,
        lambda d: _scores(
            d,
            lambda U: cp.sum(cp.logistic(cp.multiply(1 - 2 * d["one_hot"], U))),
            lambda W: 0.7 * cp.sum_squares(W),
        ),
    ),
    "sparse softmax": (
        "block_working_set",
        rf"\[ \min_{{w, b}} \lambda \sum_{{k=1}}^K \|w_k\|_1 + {SOFTMAX} \] {CLASSES}",
        CLASS_DATA,
        lambda d: _softmax(d, lambda W: 0.7 * cp.sum(cp.abs(W))),
    ),
    "multi-task": (
        "block_working_set",
        rf"\[ \min_W {FIT} + \lambda \sum_{{j=1}}^n \|W_{{j,:}}\|_2 \] {TASKS}",
        TASK_DATA,
        lambda d: _tasks(d, lambda W: 0.7 * _rows_apart(W)),
    ),
    "multi-task net": (
        "block_working_set",
        rf"\[ \min_W {FIT} + \|W\|_F^2 + \lambda \sum_{{j=1}}^n \|W_{{j,:}}\|_2 \] {TASKS}",
        TASK_DATA,
        lambda d: _tasks(d, lambda W: cp.sum_squares(W) + 0.7 * _rows_apart(W)),
    ),
    "low rank": (
        "block_working_set",
        rf"\[ \min_W {FIT} + \lambda \|W\|_* \] {TASKS}",
        TASK_DATA,
        lambda d: _tasks(d, lambda W: 0.7 * cp.normNuc(W)),
    ),
    "transport": (
        "block_ascent",
        rf"\[ \min_P {PLAN} {SUMS} = b_j \] $\epsilon > 0$",
        PLAN_DATA,
        lambda d: _transport(d, lambda sums: (0, sums == d["b"])),
    ),
    "capacities": (
        "block_ascent",
        rf"\[ \min_P {PLAN} {SUMS} \le 1.2 b_j, \quad P_{{ij}} \ge 0 \] $\epsilon > 0$",
        PLAN_DATA,
        lambda d: _transport(d, lambda sums: (0, sums <= 1.2 * d["b"])),
    ),
    "unbalanced": (
        "block_ascent",
        rf"\[ \min_P {PLAN} + \lambda \sum_{{j=1}}^n \Big(\sum_{{i=1}}^m P_{{ij}}\Big)"
        r" \log \frac{\sum_{i=1}^m P_{ij}}{b_j} \quad \text{s.t.} \quad \sum_{j=1}^n P_{ij} = a_i"
        r" \] $\epsilon > 0$, $b_j > 0$",
        PLAN_DATA,
        lambda d: _transport(d, lambda sums: (0.7 * cp.sum(cp.rel_entr(sums, d["b"])),)),
    ),
    "trend": (
        "box_path",
        rf"\[ \min_x {NEAR} + {BENDS} \]",
        {"y": "y"},
        lambda d: _series(d, lambda x, r: (cp.sum_squares(r) / 2 + 0.7 * cp.norm1(cp.diff(x, 2)),)),
    ),
    "quantile trend": (
        "box_path",
        rf"\[ \min_x \sum_{{t=1}}^n \max(0.8 (y_t - x_t), -0.2 (y_t - x_t)) + {BENDS} \]",
        {"y": "y"},
        lambda d: _series(
            d, lambda x, r: (cp.sum(cp.maximum(0.8 * r, -0.2 * r)) + 0.7 * cp.norm1(cp.diff(x, 2)),)
        ),
    ),
    "isotonic": (
        "box_path",
        r"\[ \min_x \sum_{t=1}^n \operatorname{huber}(y_t - x_t) \quad \text{s.t.} \quad"
        r" x_t \le x_{t+1}, \; t = 1, \dots, n - 1 \]",
        {"y": "y"},
        lambda d: _series(d, lambda x, r: (cp.sum(cp.huber(r)) / 2, cp.diff(x) >= 0)),
    ),
    "fused weights": (
        "box_path",
        r"\[ \min_w \|y - X w\|_1 + \lambda \sum_{j=2}^n |w_j - w_{j-1}| \] " + ROWS,
        {"X": "X", "y": "y"},
        lambda d: (
            cp.norm1(d["y"] - d["X"] @ (w := cp.Variable(d["X"].shape[1])))
            + 0.7 * cp.norm1(cp.diff(w)),
        ),
    ),
    "overlapping groups": (
        "admm",
        rf"\[ \min_w \sum_{{i=1}}^m \operatorname{{huber}}(y_i - x_i^\top w) + {GROUPS} \] "
        + IN_GROUPS,
        {"x": "X", "y": "y", "G": "G"},
        lambda d: _groups(d, lambda u: cp.sum(cp.huber(d["y"] - u)) / 2),
    ),
    "logistic groups": (
        "admm",
        rf"\[ \min_w \sum_{{i=1}}^m \log(1 + \exp(-y_i x_i^\top w)) + {GROUPS} \] {IN_GROUPS}",
        {"x": "X", "y": "signs", "G": "G"},
        lambda d: _groups(d, lambda u: cp.sum(cp.logistic(cp.multiply(-d["signs"], u)))),
    ),
    "precision matrix": (
        "admm",
        r"\[ \min_{M \succ 0} \operatorname{tr}(S M) - \log\det M"
        rf" + \frac{{\lambda}}{{7}} \sum_{{i \ne j}} |M_{{ij}}| \] {SYMMETRIC}",
        {"S": "S"},
        lambda d: _symmetric(
            d,
            lambda M, off: (
                cp.trace(d["S"] @ M) - cp.log_det(M) + cp.sum(cp.abs(cp.multiply(off, M))) / 10,
            ),
        ),
    ),
    "cut": (
        "admm",
        r"\[ \min_M \operatorname{tr}(S M) \quad \text{s.t.} \quad M_{ii} = 1, \quad M \succeq 0"
        rf" \] {SYMMETRIC}",
        {"S": "S"},
        lambda d: _symmetric(d, lambda M, _: (cp.trace(d["S"] @ M), cp.diag(M) == 1, M >> 0)),
    ),
}


def text_of(name):
    text = PROBLEMS[name][1]
    return text + r", $\lambda > 0$" * (r"\lambda" in text)


def data_of(name, arrays):
    given = {symbol: arrays[key] for symbol, key in PROBLEMS[name][2].items()}
    return given | {"lambda_": 0.7, "epsilon": 0.05}


def optimum(name, arrays):
    objective, *constraints = PROBLEMS[name][3](arrays)
    return cp.Problem(cp.Minimize(objective), constraints).solve(cp.CLARABEL)
