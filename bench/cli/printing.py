"""Standard output's two forms."""

import json
import os
from collections.abc import Sequence


def print_json(content: object) -> None:
    print(json.dumps(content, allow_nan=False, default=os.fspath))


def print_grid(rows: Sequence[Sequence[str]], alignment: str = "l", indent: str = "") -> None:
    """Aligned columns: to the left where `alignment` has an l, and otherwise to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(widths[i]) if alignment[i : i + 1] == "l" else cell.rjust(widths[i])
            for i, cell in enumerate(row)
        )
        print(indent + "  ".join(cells).rstrip())
