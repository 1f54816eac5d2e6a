"""The shell of an offline page: one HTML file that holds its styles, plots and pictures."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import matplotlib
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

from monai_siaug.storage.atomic import replacing

# Ten hues, then their lighter twins: neighbours in a list of labels never look alike.
COLOURS = [
    "#2563b0", "#e07b18", "#23905a", "#cf3a45", "#8257c2", "#8a5a44", "#d45fb0", "#5b6675",
    "#a3a019", "#12a5b8", "#86b4ec", "#f3bb78", "#83d0a0", "#f19a9c", "#c0a8e8", "#c9a694",
    "#f0b0dc", "#aab3bf", "#d5d374", "#86d8e3",
]  # fmt: skip
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a "$" in a user's label is a dollar sign
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "monai-siaug",  # the same figures give the same bytes
    "font.size": 9,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab3bf",
    "axes.labelcolor": "#566170",
    "axes.grid": True,
    "grid.color": "#edf0f4",
    "xtick.color": "#566170",
    "ytick.color": "#566170",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
}


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


@contextmanager
def plotting(width: float = 3.6, height: float = 3.2) -> Iterator[Axes]:
    """Axes in the pages' style, sized in inches. Call `inline_svg` inside the block."""
    with matplotlib.rc_context(_STYLE):
        yield Figure(figsize=(width, height), layout="constrained").subplots()


def inline_svg(axes: Axes) -> Markup:
    svg = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text, not ours
        cast(Figure, axes.figure).savefig(svg, format="svg", metadata=no_metadata, transparent=True)
    text = svg.getvalue()
    return Markup(text[text.index("<svg") :])  # matplotlib has escaped all text


def inline_picture(picture: Image.Image) -> str:
    """The `src` of an img element."""
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=88)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


def write_page(file: Path, template: str, package: str = __package__, /, **values: Any) -> None:
    """Render `package`/templates/`template`, which extends "base.html" and may import "parts.html"."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    page = environment.get_template(template).render(colour=colour, **values)
    with replacing(file) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")  # a path may not be valid Unicode
