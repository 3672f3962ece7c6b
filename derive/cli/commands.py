"""Each command calls the API, and gives the text for standard output and the exit status."""

from __future__ import annotations

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import derive
from derive import examples
from derive.cli.github import workflow_commands
from derive.cli.json_output import json_pieces
from derive_numeric.methods.values import DataWarning

Warnings = list[dict[str, Any]]
Answer = tuple[str | Iterator[str], int]  # a long text comes in pieces


def execute(arguments: Namespace) -> Answer:
    if arguments.command == "examples":  # it warns of nothing, and InputWarning would load SymPy
        return _examples()
    said: Warnings = []

    def show_warning(warning: Warning | str, *_: object) -> None:
        entry = {key: getattr(warning, key, None) for key in ("file", "line")}
        entry["message"] = getattr(warning, "message", str(warning))
        if entry not in said:
            said.append(entry)
            placed = isinstance(warning, derive.InputWarning)
            print(warning if placed else f"warning: {warning}", file=sys.stderr)

    commands = {"run": _run, "show": _show, "solve": _solve, "check": _check}
    with warnings.catch_warnings(action="ignore"):  # those of libraries are for programmers
        for category in derive.InputWarning, DataWarning:
            warnings.simplefilter("always", category)
        warnings.showwarning = show_warning  # type: ignore[assignment]
        return commands[arguments.command](arguments, said)


def _reading(arguments: Namespace) -> dict[str, Any]:
    names = ("line", "assume", "variables", "multipliers", "macros", "kernel", "language")
    return {name: getattr(arguments, name) for name in names if name in arguments}


def _values(arguments: Namespace) -> dict[str, Any]:
    """The settings as keywords. The underscore keeps a symbol apart from an option of its name."""
    values = {name.removesuffix("_") + "_": value for name, value in arguments.set}
    return {**values, "method": arguments.method, "target": arguments.target}


def _run(arguments: Namespace, said: Warnings) -> Answer:
    problem = derive.load(arguments.problem, **_reading(arguments))
    names = ("engine", "worked", "slides", "exercise", "plain")
    options = {name: getattr(arguments, name) for name in names}
    report = problem.write_report(arguments.output, arguments.data, **options, **_values(arguments))
    status = 0 if report.files["pdf"] else 1
    if not arguments.json:
        return str(report), status
    files = {key: str(path) if path else None for key, path in report.files.items()}
    sides = {key: getattr(report, key) for key in ("passed", "primal", "dual", "solver")}
    check = None if report.passed is None else sides
    return _json(files=files, crosscheck=check, warnings=said), status


def _show(arguments: Namespace, said: Warnings) -> Answer:
    problem = derive.load(arguments.problem, **_reading(arguments))
    return getattr(problem.derivation, arguments.format).rstrip("\n"), 0


def _solve(arguments: Namespace, said: Warnings) -> Answer:
    problem = derive.load(arguments.problem, **_reading(arguments))
    solution = problem.solve(arguments.data, tol=arguments.tol, **_values(arguments))
    status = 0 if solution.status in ("optimal", "local") else 1
    scores = {}
    if arguments.predict and solution.status not in ("infeasible", "unbounded"):
        scores["scores"] = solution.decision_function(arguments.predict)
    if arguments.json:
        names = ("status", "objective", "gap", "variables", "multipliers")
        return _json(**{name: getattr(solution, name) for name in names}, **scores), status
    lines = [" ".join(f"{x:.9g}" for x in row.flat) for row in scores.get("scores", ())]
    return "\n".join([str(solution), *(["scores"] if scores else []), *lines]), status


def _check(arguments: Namespace, said: Warnings) -> Answer:
    verdicts = derive.check(*arguments.notes, **_reading(arguments))
    if arguments.output:
        written = verdicts.write_report(arguments.output, engine=arguments.engine)
        print(f"Wrote {written} and {written.with_suffix('.tex')}", file=sys.stderr)
    failing = ("wrong", "unchecked") if arguments.strict else ("wrong",)
    status = int(any(each.verdict in failing for each in verdicts))
    if not arguments.json:
        is_text = arguments.format == "text"
        return str(verdicts) if is_text else workflow_commands(verdicts, failing), status
    names = ("file", "line", "tag", "verdict", "reason", "counterexample", "correction")
    formulas = [{name: getattr(verdict, name) for name in names} for verdict in verdicts]
    for entry, verdict in zip(formulas, verdicts, strict=True):
        entry |= {"assuming": verdict.assuming, "holds_if": verdict.holds_if}
        entry |= {"cell": verdict.cell} if verdict.cell else {}
    return _json(formulas=formulas, warnings=said), status


def _examples() -> Answer:
    files = examples.files()
    width = max(map(len, files))
    lines = (f"{name:{width}}  {examples.description(path)}" for name, path in files.items())
    return "\n".join(lines), 0


def _json(**fields: Any) -> Iterator[str]:
    return json_pieces(fields)
