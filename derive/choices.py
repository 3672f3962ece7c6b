"""The values of the public options. They stand here so that `--help` loads no mathematics."""

from collections.abc import Sequence

from derive.errors import InputError

FORMATS = ("text", "markdown", "latex")
KERNELS = ("rbf", "poly", "precomputed")
METHODS = ("auto", "interior-point", "gradient", "newton", "coordinate", "conic", "admm")
ENGINES = ("typst", "latex")
LANGUAGES = ("en", "zh")


def require_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"there is no {what} {value!r}", hint=f"Choose from {', '.join(choices)}.")
