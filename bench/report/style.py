"""The one colour-blind-safe style of every figure, and saving one as PDF and PNG."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.files import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette.
COLOURS = ("#000000", "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#999999")
MARKERS = "osD^vPX"
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a dollar sign in a model's name is text
}


def save_figure(figure: Figure | None, folder: Path, name: str) -> None:
    """With no figure, remove the files of an earlier one."""
    for suffix, metadata in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
        path = folder / f"{name}.{suffix}"
        if figure is None:
            path.unlink(missing_ok=True)
            continue
        # A name in a script that the font lacks is drawn as boxes, and is whole in the tables.
        with atomic(path) as draft, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(draft, dpi=160, metadata=metadata)
        figure.set_layout_engine("none")  # laid out once, for both formats
