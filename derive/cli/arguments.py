"""The commands' options and their help."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from textwrap import indent
from typing import Any

from derive import __version__
from derive.choices import ENGINES, FORMATS, KERNELS, LANGUAGES, METHODS


def _number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ArgumentTypeError(f"{text!r} is not a number such as 0.5 or 1e-3")
    return value


def _tolerance(text: str) -> float:
    if (value := _number(text)) <= 0:
        raise ArgumentTypeError(f"{text} is not positive")
    return value


def _setting(text: str) -> tuple[str, float]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE, as in C=1")
    return name.strip().removeprefix("\\"), _number(value)


_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_OPTIONS: dict[str, dict[str, Any]] = {
    "problem": {
        "metavar": "PROBLEM",
        "help": "a .tex, .md or .txt file, - for standard input, or a bundled example's name",
    },
    "data": {"metavar": "DATA", "nargs": "?", "help": "a JSON, .npz, CSV, TSV or LIBSVM file"},
    "notes": {
        "metavar": "NOTES",
        "nargs": "+",
        "help": "Markdown, LaTeX, text or notebook files, or - for standard input",
    },
    "--data": {"metavar": "FILE", "help": "cross-check on these data, not on random ones"},
    "--format": {"choices": FORMATS, "default": "text", "help": "default: text"},
    "--tol": {"type": _tolerance, "default": 1e-6, "help": "of gap and residuals (default: 1e-6)"},
    "--json": {"action": "store_true", "help": "print one JSON object and nothing else"},
    "--strict": {"action": "store_true", "help": "an unchecked formula gives status 1 too"},
    "--line": {"type": int, "metavar": "N", "help": "take the problem that stands on this line"},
    "--assume": {
        **_REPEATED,
        "metavar": "FACT",
        "help": "a fact that the text does not state, as in 'C > 0'; repeatable",
    },
    "--variables": {"metavar": "LIST", "help": r"the decision variables, as in 'w, b, \xi'"},
    "--multipliers": {
        "metavar": "LIST",
        "help": r"their names in the constraints' order, as in '\alpha, \mu'",
    },
    "--macros": {"metavar": "FILE", "help": r"\newcommands kept in another file"},
    "--set": {
        **_REPEATED,
        "type": _setting,
        "metavar": "NAME=VALUE",
        "help": "a scalar of the data; overrides the data file; repeatable",
    },
    "--target": {"metavar": "COLUMN", "help": "the column of a table that is y (default: last)"},
    "--kernel": {
        "choices": KERNELS,
        "help": "kernelise; --set takes kernel_gamma, kernel_degree and kernel_coef0",
    },
    "--method": {"choices": METHODS, "default": "auto", "help": "use one algorithm only"},
    "--predict": {"metavar": "FILE", "help": "also give the scores of these rows"},
    "--language": {
        "choices": LANGUAGES,
        "default": "en",
        "help": "of what is written (default: en)",
    },
    "--worked": {"action": "store_true", "help": "work the data through, or a tiny instance"},
    "--slides": {"action": "store_true", "help": "also write slides.pdf and slides.tex"},
    "--exercise": {"action": "store_true", "help": "also write exercise.pdf and exercise.tex"},
    "--plain": {"action": "store_true", "help": "also write plain.py, a short solver to read"},
    "--engine": {
        "choices": ENGINES,
        "default": "typst",
        "help": "what makes the PDF (default: typst, which needs no TeX)",
    },
}
_READING = "--assume --variables --multipliers --macros"
_SOLVING = "--set --target --kernel --method"
_HANDOUTS = "--worked --slides --exercise --plain"

# For each command: its job, its arguments, and examples.
_COMMANDS = {
    "run": (
        "derive, generate a solver, cross-check it, and write the report",
        f"problem --data --json --line {_READING} {_SOLVING} --engine --language {_HANDOUTS}",
        "derive run soft-margin-svm\n"
        "derive run problem.tex --data train.csv --set C=1 -o results\n"
        "derive run ridge --method gradient\n"
        "derive run hard-margin-svm --language zh --worked --slides --exercise --plain",
    ),
    "show": (
        "print the derivation",
        f"problem --format --line {_READING} --kernel --language",
        "derive show lasso\nderive show notes.md --line 40 --assume 'C > 0' --format latex",
    ),
    "solve": (
        "generate the solver and run it on data",
        f"problem data --tol --json --line {_READING} {_SOLVING} --predict",
        "derive solve soft-margin-svm train.csv --set C=1 --predict test.csv\n"
        "derive solve problem.tex data.json --tol 1e-9 --json",
    ),
    "check": (
        "give each display formula of some notes a verdict",
        f"notes --json --format --strict {_READING} --engine --language",
        "derive check notes.md\nderive check lectures/*.tex --macros macros.tex -o report.pdf",
    ),
    "examples": ("list the bundled problems", "", "derive examples"),
}
_OUTPUTS: dict[str, dict[str, Any]] = {
    "run": {"metavar": "DIR", "help": "the folder to write to (default: out/<problem's name>)"},
    "check": {"metavar": "REPORT.pdf", "help": "write an annotated report, and its .tex"},
}
_OWN: dict[tuple[str, str], dict[str, Any]] = {
    ("check", "--format"): {"choices": ("text", "github")}
}
_STATUSES = """\
exit status:
  0  all is well
  1  the mathematics says no: a wrong formula, a failed cross-check, infeasible,
     unbounded, not converged
  2  the input cannot be used"""


def _style(examples: str) -> dict[str, Any]:
    return {
        "epilog": f"examples:\n{indent(examples, '  ')}\n\n{_STATUSES}",
        "formatter_class": RawDescriptionHelpFormatter,
        "allow_abbrev": False,  # an abbreviation would break when an option is added
    }


def parse(argv: Sequence[str]) -> Namespace:
    first_examples = "\n".join(examples.split("\n")[0] for _, _, examples in _COMMANDS.values())
    parser = ArgumentParser(
        prog="derive",
        description="From a problem in LaTeX to its dual, its KKT conditions and a solver.",
        **_style(first_examples),
    )
    parser.add_argument("--version", action="version", version=f"derive {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (job, options, examples) in _COMMANDS.items():
        description = f"{job[0].upper()}{job[1:]}."
        command = commands.add_parser(name, help=job, description=description, **_style(examples))
        command.set_defaults(command=name)
        if name in _OUTPUTS:
            command.add_argument("-o", dest="output", **_OUTPUTS[name])
        for option in options.split():
            command.add_argument(option, **_OPTIONS[option] | _OWN.get((name, option), {}))
    if argv and argv[0] in _COMMANDS:  # only a command's own parser lets files follow options
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv or ["--help"])
