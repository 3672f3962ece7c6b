"""The many spellings of one thing. The scanner maps each to the one that the parser knows."""

from __future__ import annotations

import re


def _table(**spellings: str) -> dict[str, str]:
    return {each: name for name, others in spellings.items() for each in others.split()}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


GREEK = _words(
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda "
    "mu nu xi pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega ell "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
FONTS = _table(
    boldsymbol="boldsymbol bm pmb bold boldmath symbf mathbfit",
    mathbf="mathbf bf textbf",
    vec="vec overrightarrow",
    mathcal="mathcal cal mathscr",
    mathbb="mathbb Bbb mathds mathbbm",
    plain="mathrm rm mathit it mathsf sf mathtt mathnormal mathfrak",
)
BOLD = ("boldsymbol", "mathbf", "vec")
ACCENTS = _table(
    hat="hat widehat", bar="bar overline", tilde="tilde widetilde", check="check", dot="dot",
    underline="underline",
)  # fmt: skip

SYNONYMS = {
    each: name
    for name, others in {
        "<=": r"\le \leq \leqslant \leqq ≤ ⩽ ≦",
        ">=": r"\ge \geq \geqslant \geqq ≥ ⩾ ≧",
        "<": r"\lt &lt;",
        ">": r"\gt &gt;",
        "&": "&amp;",
        "!=": r"\ne \neq ≠ \not=",
        "=": "==",
        ":=": r"\triangleq \equiv \coloneqq \doteq \defeq ≜ ≡ ≔",
        "=:": r"\eqqcolon",
        "<-": r"\leftarrow \gets \longleftarrow ←",
        "->": r"\to \rightarrow \longrightarrow \mapsto →",
        "in": r"\in ∈",
        "notin": r"\notin ∉",
        "subset": r"\subset \subseteq ⊂ ⊆",
        "cup": r"\cup ∪",
        "cap": r"\cap ∩",
        "setminus": r"\setminus \backslash \smallsetminus ∖",
        "succeq": r"\succeq \succcurlyeq ⪰ ≽",
        "preceq": r"\preceq \preccurlyeq ⪯ ≼",
        "succ": r"\succ ≻",
        "prec": r"\prec ≺",
        "approx": r"\approx \simeq ≈",
        "sim": r"\sim ∼",
        "propto": r"\propto ∝",
        "perp": r"\perp ⊥",
        "implies": r"\Rightarrow \Longrightarrow \implies \therefore => ==> ⇒ ⟹ ∴",
        "iff": r"\Leftrightarrow \Longleftrightarrow \iff \leftrightarrow <=> ⇔ ⟺",
        "because": r"\because ∵",
        "forall": r"\forall ∀",
        "and": r"\land \wedge",
        "...": r"\dots \ldots \cdots \dotsc \dotsb \dotsm \dotso \vdots \ddots \hdots .. … ⋯",
        "cdot": r"\cdot \cdotp \centerdot \bullet · ⋅ ∙",
        "times": r"\times ×",
        "odot": r"\odot \circ ⊙ ∘",
        "otimes": r"\otimes ⊗",
        "binom": r"\binom \dbinom \tbinom",
        "*": r"\ast \star \* ∗",
        "-": "− –",
        "/": r"\div",
        "_": r"\_",
        "'": r"\prime ′ ’",
        ":": r"\colon",
        ".": "。",
        ",": "、",
        "pm": r"\pm ±",
        "top": r"\top \intercal ⊤ ᵀ",
        "infty": r"\infty \infin ∞",
        "sum": r"\sum ∑",
        "prod": r"\prod ∏",
        "int": r"\int ∫",
        "lim": r"\lim",
        "choose": r"\choose",
        "dagger": r"\dagger †",
        "partial": r"\partial ∂",
        "nabla": r"\nabla \bigtriangledown \triangledown ∇",
        "frac": r"\frac \dfrac \tfrac \cfrac \nicefrac",
        "over": r"\over",
        "sqrt": r"\sqrt √",
        "|": r"\vert \mid \lvert \rvert ∣",
        "||": r"\| \Vert \lVert \rVert \parallel ‖ ∥",
        "\\{": r"\lbrace",
        "\\}": r"\rbrace",
        "[": r"\lbrack",
        "]": r"\rbrack",
        "langle": r"\langle ⟨ 〈",
        "rangle": r"\rangle ⟩ 〉",
        "\\\\": r"\newline \cr",
    }.items()
    for each in others.split()
}
PUNCTUATION = frozenset(SYNONYMS.values()) | _words("+ ^ { } ( ) ; ! #")
RELATIONS = _words(
    "= != < > <= >= := =: <- -> in notin subset succeq preceq succ prec approx sim propto perp"
)
CLOSERS = {"(": ")", "[": "]", "{": "}", "\\{": "\\}", "langle": "rangle", "begin": "end"}

FUNCTIONS = _table(
    log="log", ln="ln", exp="exp", sqrt="sqrt", abs="abs", sign="sign sgn", tr="tr trace",
    diag="diag", huber="huber", hinge="hinge", pos="pos relu", softplus="softplus",
    sigmoid="sigmoid", logsumexp="lse logsumexp", sin="sin", cos="cos", tanh="tanh", det="det",
    tan="tan", cosh="cosh", sinh="sinh", rank="rank", lg="lg", logdet="logdet",
    arcsin="arcsin", arccos="arccos", arctan="arctan", erf="erf", floor="floor", ceil="ceil",
    cond="cond",
)  # fmt: skip
OPTIMA = _table(
    min="min minimize minimise inf minimum minimiere minimiser minimizar 最小化 极小化",
    max="max maximize maximise sup maximum maximiere maximiser maximizar 最大化 极大化",
    argmin="argmin",
    argmax="argmax",
    arg="arg",
)
LINKS = {
    phrase: link
    for link, phrases in {
        "subject to": "st subjectto subjectedto subjto suchthat subto sc udn sa sujetoa "
        "subjecttotheconstraints subjecttotheconstraint undertheconstraints undertheconstraint "
        "constraints "
        "约束条件 约束条件为 约束 约束为 满足 使得 受限于 制約条件 제약조건",
        "forall": "forall for foreach forevery forany füralle pourtout paratodo длявсех "
        "对所有 对任意 对于",
        "and": "and und et 且 和 以及",
        "where": "where with given wobei mit où avec donde onde где 其中",
        "if": "if when whenever falls wenn si если 若 如果 当",
        "otherwise": "otherwise else ow sonst sinon enotrocaso casocontrário иначе 否则 其他 其它",
        "or": "or 或",
    }.items()
    for phrase in phrases.split()
}

WIDE_GAPS = _words(r"\quad \qquad \hfill \hspace &")
NARROW_GAPS = frozenset([r"\;", r"\:", "\\ ", "\\\n", "~", r"\enspace", r"\space", r"\thickspace"])
IGNORED = _words(
    r"\, \! \> \limits \nolimits \displaystyle \textstyle \scriptstyle \nonumber \notag \mathop "
    r"\mathrel \mathbin \thinspace \big \Big \bigg \Bigg \bigm \middle \hline \small \large "
    r"\Large \normalsize \footnotesize \boxed \ensuremath \smash \mathclap \allowbreak \protect "
    r"\xspace \qedhere \numberthis \substack \strut \relax"
)
IGNORED_WITH_ARGUMENT = _words(
    r"\label \textcircled \color \textcolor \phantom \hphantom \vphantom \vspace"
)
OPENING = _words(r"\left \bigl \Bigl \biggl \Biggl \mleft")
CLOSING = _words(r"\right \bigr \Bigr \biggr \Biggr \mright")
STRUCTURAL = _words(r"\underset \overset \stackrel \underbrace \overbrace")


def squeezed(phrase: str) -> str:
    """'Subject to: ' and 's.t.' as the keys of the tables above."""
    return re.sub(r"\\q?quad|\\?[\s.:,;~!，：]", "", phrase).lower()
