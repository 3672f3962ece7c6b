"""The system's fonts for Chinese, which neither Typst nor Matplotlib brings along."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typst import Fonts

# Those of Linux, TeX Live, macOS and Windows, the best first. Each has Latin letters too.
CHINESE = (
    "Noto Serif CJK SC",
    "Source Han Serif SC",
    "Noto Sans CJK SC",
    "Source Han Sans SC",
    "Songti SC",
    "PingFang SC",
    "SimSun",
    "Microsoft YaHei",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "FandolSong",
)
NO_CHINESE = (
    "a PDF in Chinese needs a Chinese font, and none was found. Install Noto Serif CJK SC "
    "(on Debian and Ubuntu: apt install fonts-noto-cjk). `derive show` needs no font."
)


@cache
def installed() -> "Fonts":
    """Typst's own fonts and the system's. The search takes time."""
    import typst

    return typst.Fonts(include_system_fonts=True)


def chinese() -> tuple[str, str] | None:
    """The family and the file of the best Chinese font that is installed."""
    known = [font for font in installed().fonts() if font.family in CHINESE and font.path]
    best = min(known, key=lambda f: (CHINESE.index(f.family), abs(f.weight - 400)), default=None)
    return (best.family, str(best.path)) if best else None
