"""Drawings from numbers, as vector PDF. Importing this module imports Matplotlib.

Labels are plain Unicode where that will do: Matplotlib's own parser of formulas is slow to start.
"""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator
from numpy.typing import NDArray

from derive_reports import fonts, latex, text
from derive_reports.formula import MathNode, script
from derive_reports.glyphs import ACCENTS

Numbers = NDArray[Any]

BOUNDARY_ASPECT = 0.8  # the height of a classifier's panel, over its width
_WIDTH = 6.3  # inches: the width of the text
# Okabe and Ito's colours, which readers with any colour vision can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "mathtext.fontset": "dejavuserif",
}
_MARKERS: dict[str, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": "--"},
    "steps": {"marker": "o", "markersize": 3},
    "dots": {"marker": "o", "markersize": 3, "linestyle": "", "color": "black"},
}
_CLASSES = (
    {"marker": "o", "color": _COLOURS[0], "markersize": 3.5},
    {"marker": "^", "color": _COLOURS[1], "markersize": 3.5},
)
_SUPPORT = (
    {"marker": "o", "markersize": 9, "markerfacecolor": "none", "markeredgecolor": "black"},
    {"marker": "s", "markersize": 8, "markerfacecolor": "none", "markeredgecolor": "black"},
)


@dataclass(frozen=True)
class Curve:
    x: Numbers
    y: Numbers
    label: str = ""
    style: Literal["line", "dashed", "steps", "dots"] = "line"


@dataclass(frozen=True)
class Chart:
    curves: Sequence[Curve]
    x_label: str
    y_label: str
    title: str = ""
    logarithmic: Literal["", "x", "y"] = ""
    y_limits: tuple[float, float] | None = None
    marked: tuple[float, str] | None = None  # a place on the x axis, and its label


@dataclass(frozen=True)
class Margins:
    """The lines where the score is ±`level`, and the support vectors on and inside them.

    `feet` has a row for each point inside: where its slack ends, on its own margin.
    """

    level: float
    on: Numbers
    inside: Numbers
    feet: Numbers


@dataclass(frozen=True)
class Boundary:
    """A classifier of points in the plane, by its `scores` on the grid `xs` by `ys`."""

    title: str
    points: Numbers
    labels: Numbers
    xs: Numbers
    ys: Numbers
    scores: Numbers
    margins: Margins | None = None
    words: Mapping[str, str] = field(default_factory=dict)  # "x", "y", and those of `_keys`


def label(formula: MathNode) -> str:
    """A formula for an axis or a title. Only as mathematics does an accent sit on its letter."""
    plain = text.formula(formula)
    return (
        f"${latex.formula(formula, small=True)}$" if set(plain) & set(ACCENTS.values()) else plain
    )


def charts(panels: Sequence[Chart]) -> bytes:
    side, height = (0.1, 2.5) if len(panels) > 1 else (0.25, 2.0)
    margins = {"left": side, "right": 1.08 - side, "bottom": 0.5 / height, "top": 0.9}
    with _figure(height, panels[0].y_label, wspace=0.28, **margins) as figure:
        for axes, chart in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            _draw_chart(axes, chart)
        return _pdf(figure)


def boundaries(panels: Sequence[Boundary]) -> bytes:
    with _figure(
        3.2, panels[0].words["x"], left=0.08, right=0.99, bottom=0.21, top=0.92, wspace=0.14
    ) as figure:
        for axes, panel in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            _draw_boundary(axes, panel)
        figure.axes[0].set_ylabel(panels[0].words["y"])
        keys = _keys(panels)
        figure.legend(
            handles=keys, loc="lower center", ncols=len(keys), columnspacing=0.8, handletextpad=0.3
        )
        return _pdf(figure)


@contextmanager
def _figure(height: float, words: str, **margins: float) -> Iterator[Figure]:
    """In Matplotlib's default style with ours on top, and fonts for the language of `words`."""
    defaults = {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"}
    families = ["DejaVu Serif"]
    if any("\u4e00" <= character <= "\u9fff" for character in words):
        families.insert(0, _chinese_family())
    with matplotlib.rc_context(defaults | _STYLE | {"font.family": families}):
        figure = Figure(figsize=(_WIDTH, height))
        figure.subplots_adjust(**margins)
        yield figure


@cache
def _chinese_family() -> str:
    """Matplotlib's own list may be older than the font. Before 3.11 it sees a file's first face."""
    if (found := fonts.chinese()) is None:
        return "DejaVu Serif"
    family, path = found
    font_manager.fontManager.addfont(path)
    names = [font.name for font in font_manager.fontManager.ttflist if font.fname == path]
    return family if family in names else names[0]


def _pdf(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()


def _power_of_ten(value: float, _position: int) -> str:
    return text.formula(script(10, sup=round(np.log10(value))))


def _draw_chart(axes: Any, chart: Chart) -> None:
    axes.set_prop_cycle(color=_COLOURS)
    for curve in chart.curves:
        axes.plot(curve.x, curve.y, label=curve.label, **_MARKERS[curve.style])
    if chart.marked:
        axes.axvline(chart.marked[0], label=chart.marked[1], color="0.3", linestyle=":")
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, title=chart.title)
    if chart.y_limits:
        axes.set_ylim(chart.y_limits)
    if chart.logarithmic:
        axes.set(**{f"{chart.logarithmic}scale": "log"})
        axis = axes.xaxis if chart.logarithmic == "x" else axes.yaxis
        axis.set_major_formatter(FuncFormatter(_power_of_ten))
        axis.set_minor_locator(NullLocator())
    if any(curve.style == "steps" for curve in chart.curves):
        axes.locator_params(axis="x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    if chart.marked or any(curve.label for curve in chart.curves):
        axes.legend()


def _draw_boundary(axes: Any, panel: Boundary) -> None:
    grid = panel.xs, panel.ys, panel.scores
    axes.contourf(*grid, levels=[-np.inf, 0, np.inf], colors=["#FBEFE5", "#E5F1F7"])
    axes.contour(*grid, levels=[0], colors="black", linewidths=1.2)
    if margins := panel.margins:
        levels = [-margins.level, margins.level]
        axes.contour(*grid, levels=levels, colors="0.3", linewidths=0.8, linestyles="dashed")
        for start, end in zip(panel.points[margins.inside], margins.feet, strict=False):
            axes.plot(*np.transpose([start, end]), color="0.5", linewidth=0.6)
        for chosen, style in zip((margins.on, margins.inside), _SUPPORT, strict=True):
            axes.plot(*panel.points[chosen].T, linestyle="", markeredgewidth=0.6, **style)
    for chosen, style in zip((panel.labels > 0, panel.labels <= 0), _CLASSES, strict=True):
        axes.plot(*panel.points[chosen].T, linestyle="", **style)
    limits = {"xlim": panel.xs[[0, -1]], "ylim": panel.ys[[0, -1]]}
    axes.set(title=panel.title, xlabel=panel.words["x"], box_aspect=BOUNDARY_ASPECT, **limits)


def _keys(panels: Sequence[Boundary]) -> list[Line2D]:
    margins = [panel.margins for panel in panels if panel.margins]
    entries: list[tuple[str, dict[str, Any], bool]] = [
        ("high", _CLASSES[0], True),
        ("low", _CLASSES[1], True),
        ("boundary", {"linestyle": "-", "color": "black"}, True),
        ("margin", {"linestyle": "--", "color": "0.3", "linewidth": 0.8}, bool(margins)),
        ("on", _SUPPORT[0], any(m.on.any() for m in margins)),
        ("inside", _SUPPORT[1], any(m.inside.any() for m in margins)),
    ]
    plain: dict[str, Any] = {"linestyle": "", "markeredgewidth": 0.6}
    return [
        Line2D([], [], label=panels[0].words[name], **plain | style)
        for name, style, shown in entries
        if shown
    ]
