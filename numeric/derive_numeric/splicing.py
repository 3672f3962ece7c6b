"""Copy into a solver the definitions of `derive_numeric.methods` that its own text reaches."""

from __future__ import annotations

import ast
import symtable
import sys
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PACKAGE = "derive_numeric.methods"
FOLDER = Path(__file__).parent / "methods"
# A reader meets the frame first, then the interior-point method, then the other algorithms.
FRAME = (
    "driver",
    "certificate",
    "repair",
    "inputs",
    "starts",
    "linalg.definiteness",
    "functions",
    "kernels",
)
FIRST = (*FRAME, "conic.model", "conic.second_order", "conic.exponential", "conic.points")


@dataclass(frozen=True, order=True)
class Import:
    """`import module [as alias]`, or with a member, `from module import member`."""

    module: str
    member: str
    alias: str


@dataclass(frozen=True)
class Definition:
    names: tuple[str, ...]
    text: str
    is_assignment: bool


@dataclass(frozen=True)
class Module:
    name: str
    title: str
    imports: dict[str, Import]
    definitions: tuple[Definition, ...]


@dataclass(frozen=True)
class Spliced:
    imports: str
    library: str


def splice(own_text: str) -> Spliced:
    """The imports and the definitions that must stand beside this text for it to run."""
    own = {name for node in ast.parse(own_text).body for name in _bound(node)}
    needed, imports = _reach(_global_names(own_text) - own)
    if clash := own & needed:
        raise ValueError(f"{sorted(clash)} would be defined twice in the solver")
    sections = [(module.title, _kept(module, needed)) for module in _modules()]
    return Spliced(
        imports=_import_block(imports),
        library="\n\n\n".join(f"# ---- {title}\n\n\n{text}" for title, text in sections if text),
    )


def _reach(wanted: Set[str]) -> tuple[set[str], set[Import]]:
    """The definitions and the imports that these names lead to."""
    homes = _homes()
    anywhere = {name: found for module in _modules() for name, found in module.imports.items()}
    imports = {anywhere[name] for name in wanted - homes.keys() if name in anywhere}
    reached: set[str] = set()
    queue = [name for name in wanted if name in homes]
    while queue:
        if (name := queue.pop()) not in reached:
            reached.add(name)
            module, definition = homes[name]
            used = _global_names(definition.text)
            imports |= {module.imports[other] for other in used if other in module.imports}
            queue += [other for other in used if other in homes and other not in module.imports]
    return reached, imports


@cache
def _global_names(text: str) -> frozenset[str]:
    """The module-level names that a piece of source refers to, in its annotations too."""
    names, tables = set(), [symtable.symtable(text, "solver.py", "exec")]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        names |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return frozenset(names)


def _kept(module: Module, names: set[str]) -> str:
    text, previous = "", None
    for definition in module.definitions:
        if names.intersection(definition.names):
            together = previous and previous.is_assignment and definition.is_assignment
            text += ("\n" if together else "\n\n\n") + definition.text
            previous = definition
    return text.lstrip("\n")


@cache
def _homes() -> dict[str, tuple[Module, Definition]]:
    homes: dict[str, tuple[Module, Definition]] = {}
    for module in _modules():
        for definition in module.definitions:
            for name in definition.names:
                if name in homes:
                    raise ValueError(f"{homes[name][0].name} and {module.name} both define {name}")
                homes[name] = module, definition
    return homes


@cache
def _modules() -> tuple[Module, ...]:
    """Every module, each after those it imports."""
    ordered: dict[str, Module] = {}

    def visit(name: str) -> None:
        if name not in ordered:
            source = (FOLDER / f"{name.replace('.', '/')}.py").read_text("utf-8")
            tree = ast.parse(source)
            for node in tree.body:
                if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(PACKAGE):
                    visit(str(node.module).removeprefix(PACKAGE + "."))
            ordered[name] = _module(name, source.split("\n"), tree)

    paths = (path.relative_to(FOLDER).with_suffix("") for path in FOLDER.rglob("[!_]*.py"))
    for name in [*FIRST, *sorted(".".join(path.parts) for path in paths)]:
        visit(name)
    return tuple(ordered.values())


def _module(name: str, lines: list[str], tree: ast.Module) -> Module:
    imports: dict[str, Import] = {}
    definitions = []
    for previous, node in zip(tree.body, tree.body[1:], strict=False):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports.update(_imports(node))
        elif names := _bound(node):
            # From the end of the previous statement, so that comments come along.
            text = "\n".join(lines[previous.end_lineno : node.end_lineno]).strip("\n")
            is_assignment = isinstance(node, ast.Assign | ast.AnnAssign)
            definitions.append(Definition(names, text, is_assignment))
        else:
            raise ValueError(f"{name}.py:{node.lineno} is neither an import nor a definition")
    title = (ast.get_docstring(tree) or name).split("\n")[0]
    return Module(name, title, imports, tuple(definitions))


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Import]]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            bound = alias.asname or alias.name.partition(".")[0]
            yield bound, Import(alias.name, "", alias.asname or "")
        elif node.module and not node.module.startswith(PACKAGE):
            yield alias.asname or alias.name, Import(node.module, alias.name, alias.asname or "")


def _bound(node: ast.stmt) -> tuple[str, ...]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return (node.name,)
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return tuple(n.id for t in targets for n in ast.walk(t) if isinstance(n, ast.Name))
    return ()


def _import_block(imports: set[Import]) -> str:
    """Merged imports, in isort's order."""
    groups = ["from __future__ import annotations"]
    for standard in (True, False):
        group = sorted(
            i for i in imports if (i.module.split(".")[0] in sys.stdlib_module_names) == standard
        )
        lines = [f"import {_renamed(i.module, i.alias)}" for i in group if not i.member]
        for module in dict.fromkeys(i.module for i in group if i.member):
            members = [i for i in group if i.module == module and i.member]
            plain = sorted((i.member for i in members if not i.alias), key=_isort_key)
            if plain:
                lines.append(f"from {module} import {', '.join(plain)}")
            lines += [f"from {module} import {i.member} as {i.alias}" for i in members if i.alias]
        groups.append("\n".join(lines))
    return "\n\n".join(filter(None, groups))


def _renamed(name: str, alias: str) -> str:
    return f"{name} as {alias}" if alias else name


def _isort_key(member: str) -> tuple[bool, bool, str]:
    return not (member.isupper() and len(member) > 1), not member[0].isupper(), member.lower()
