"""The signs, letters and brackets of formulas, with their spelling in LaTeX and in Unicode."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["relation", "additive", "binary", "punctuation", "ordinary", "space"]


@dataclass(frozen=True)
class Glyph:
    """How a sign is written, how it binds, and its width in em without the space around it."""

    latex: str
    unicode: str
    kind: Kind
    width: float = 0.78


SIGNS = {
    "=": Glyph("=", "=", "relation"),
    "!=": Glyph(r"\ne", "≠", "relation"),
    "approx": Glyph(r"\approx", "≈", "relation"),
    "<": Glyph("<", "<", "relation"),
    ">": Glyph(">", ">", "relation"),
    "<=": Glyph(r"\le", "≤", "relation"),
    ">=": Glyph(r"\ge", "≥", "relation"),
    ":=": Glyph(":=", "≔", "relation", 1.06),
    "<-": Glyph(r"\leftarrow", "←", "relation", 1.0),
    "->": Glyph(r"\to", "→", "relation", 1.0),
    "=>": Glyph(r"\Rightarrow", "⇒", "relation", 1.0),
    "<=>": Glyph(r"\Leftrightarrow", "⇔", "relation", 1.0),
    "in": Glyph(r"\in", "∈", "relation", 0.67),
    "notin": Glyph(r"\notin", "∉", "relation", 0.67),
    "subset": Glyph(r"\subseteq", "⊆", "relation"),
    "succ": Glyph(r"\succ", "≻", "relation"),
    "succeq": Glyph(r"\succeq", "⪰", "relation"),
    "prec": Glyph(r"\prec", "≺", "relation"),
    "preceq": Glyph(r"\preceq", "⪯", "relation"),
    "+": Glyph("+", "+", "additive"),
    "-": Glyph("-", "−", "additive"),
    "pm": Glyph(r"\pm", "±", "additive"),
    "cdot": Glyph(r"\cdot", "⋅", "binary", 0.28),
    "times": Glyph(r"\times", "×", "binary"),
    "mid": Glyph(r"\mid", "∣", "relation", 0.28),
    ",": Glyph(",", ",", "punctuation", 0.28),
    ";": Glyph(";", ";", "punctuation", 0.28),
    ".": Glyph(".", ".", "ordinary", 0.28),
    ":": Glyph(":", ":", "ordinary", 0.28),
    "/": Glyph("/", "/", "ordinary", 0.5),
    "*": Glyph("*", "∗", "ordinary", 0.5),
    "star": Glyph(r"\star", "⋆", "ordinary", 0.5),
    "prime": Glyph(r"\prime", "′", "ordinary", 0.4),
    "top": Glyph(r"\top", "⊤", "ordinary"),
    "dots": Glyph(r"\dots", "…", "ordinary", 1.34),
    "infty": Glyph(r"\infty", "∞", "ordinary", 1.0),
    "nabla": Glyph(r"\nabla", "∇", "ordinary", 0.84),
    "partial": Glyph(r"\partial", "∂", "ordinary", 0.59),
    "forall": Glyph(r"\forall", "∀", "ordinary", 0.56),
    "thin": Glyph(r"\,", " ", "space", 0.17),
    "thick": Glyph(r"\;", " ", "space", 0.28),
    "quad": Glyph(r"\quad", "  ", "space", 1.0),
}

# Letters that LaTeX spells with a command.
# fmt: off
NAMED_LETTERS = {
    "alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ", "epsilon": "ϵ", "varepsilon": "ε",
    "zeta": "ζ", "eta": "η", "theta": "θ", "vartheta": "ϑ", "iota": "ι", "kappa": "κ",
    "lambda": "λ", "mu": "μ", "nu": "ν", "xi": "ξ", "pi": "π", "varpi": "ϖ", "rho": "ρ",
    "varrho": "ϱ", "sigma": "σ", "varsigma": "ς", "tau": "τ", "upsilon": "υ", "phi": "ϕ",
    "varphi": "φ", "chi": "χ", "psi": "ψ", "omega": "ω", "Gamma": "Γ", "Delta": "Δ",
    "Theta": "Θ", "Lambda": "Λ", "Xi": "Ξ", "Pi": "Π", "Sigma": "Σ", "Upsilon": "Υ",
    "Phi": "Φ", "Psi": "Ψ", "Omega": "Ω", "ell": "ℓ",
}
# fmt: on

# The opening and the closing bracket of each kind.
BRACKETS = {
    "(": (Glyph("(", "(", "ordinary", 0.39), Glyph(")", ")", "ordinary", 0.39)),
    "[": (Glyph("[", "[", "ordinary", 0.28), Glyph("]", "]", "ordinary", 0.28)),
    "{": (Glyph(r"\{", "{", "ordinary", 0.5), Glyph(r"\}", "}", "ordinary", 0.5)),
    "<": (Glyph(r"\langle", "⟨", "ordinary", 0.39), Glyph(r"\rangle", "⟩", "ordinary", 0.39)),
    "|": (Glyph("|", "|", "ordinary", 0.28), Glyph("|", "|", "ordinary", 0.28)),
    "||": (Glyph(r"\|", "‖", "ordinary", 0.5), Glyph(r"\|", "‖", "ordinary", 0.5)),
}

# Each accent as a combining character.
BOXED = "boxed"  # in the place of an accent, it frames its base
ACCENTS = {"hat": "\u0302", "tilde": "\u0303", "bar": "\u0304", "dot": "\u0307", "vec": "\u20d7"}
