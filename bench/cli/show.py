"""Printing on standard output: text for people, or one JSON object."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.execute.estimate import Outlook
    from bench.report.write import Report
    from bench.store.records import Cost, Hardware, Latency


def _json(content: object) -> None:
    print(json.dumps(content, allow_nan=False))


def _grid(rows: Sequence[Sequence[str]], left: int = 1, indent: str = "") -> None:
    """Aligned columns: the first `left` of them to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(widths[i]) if i < left else cell.rjust(widths[i]) for i, cell in enumerate(row))
        print(indent + "  ".join(cells).rstrip())


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "undefined" if value is None else f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"


def figures(values: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        _json(values)
    else:
        _grid([(name, _text(value)) for name, value in values.items()])


def cost(counted: "Cost", as_json: bool) -> None:
    if as_json:
        return _json(counted.model_dump(exclude={"tiles"}))
    figures(counted.model_dump(exclude={"tiles", "operators", "parts", "unused"}), as_json)
    print()
    rows = [(name, *map(_text, dict(part).values())) for name, part in counted.parts.items()]
    _grid([("part", "params", "params_fused", "gflops"), *rows])
    if counted.unused:
        print("\nIncluded above, but never used:")
        _grid([(name, _text(params)) for name, params in counted.unused.items()], indent="  ")


def latencies(models: Sequence[str], timings: "Sequence[Latency]", hardware: "Hardware", as_json: bool) -> None:
    rows = [{"model": model} | timing.model_dump() for model, timing in zip(models, timings, strict=True)]
    if as_json:
        return _json({"hardware": hardware.model_dump(), "models": rows})
    _grid([list(rows[0]), *([name, *map(_text, values)] for name, *values in map(dict.values, rows))])
    print(f"Eager fp32 on {hardware}.")


def report(written: "Report", as_json: bool) -> None:
    if as_json:
        kinds = {"tables": written.measured, "published": written.published}
        return _json({kind: {name: sheet.records for name, sheet in sheets.items()} for kind, sheets in kinds.items()})
    for sheet in written.measured.values():
        print(f"\n{sheet.title}\n")
        _grid([sheet.headings, *sheet.lines], left=sheet.alignment.count("l"))
        print("", *sheet.notes, sep="\n")
    print(f"\nTables and figures: {written.folder}")
    if written.published:
        print(f"Beside the published figures: {written.folder / 'published'}")


def plan(outlook: "Outlook", as_json: bool) -> None:
    from bench.execute.progress import duration

    if as_json:
        return _json(dataclasses.asdict(outlook) | {"hardware": outlook.hardware.model_dump()})
    rows = [(r.name, ", ".join(r.stages), duration(r.seconds) if r.stages else "", r.status) for r in outlook.runs]
    if rows:
        _grid([("Run", "To do", "Time", "Status"), *rows], left=4)
    reused = sum(run.status == "reused" for run in outlook.runs)
    print(f"\n{sum(bool(run.stages) for run in outlook.runs)} runs to do, {reused} reused.", end=" ")
    print(f"{outlook.costs} models to count, {outlook.speeds} to time.")
    if outlook.seconds:
        print(f"Estimated time: {duration(outlook.seconds)}, {outlook.slots} at a time on {outlook.hardware}.")
        print(f"Estimated disk: {outlook.disk_bytes / 1e9:.1f} GB.")


def listing(as_json: bool) -> None:
    from bench.files import read_yaml
    from bench.suite.catalogue import builtin_suites, catalogue, recipes

    def with_options(summary: str, options: Mapping[str, Any]) -> str:
        defaults = ", ".join(f"{name}: {json.dumps(value)}" for name, value in options.items())
        return f"{summary} {{{defaults}}}" if options else summary

    sections = {
        "suites": {name: read_yaml(path)["summary"] for name, path in builtin_suites().items()},
        "models": {name: model.summary for name, model in catalogue().models.items()},
        "parts": {
            f"{slot}: {name}": with_options(part.summary, part.options)
            for slot, parts in catalogue().slots.items()
            for name, part in parts.items()
        },
        "recipes": {name: fields["summary"] for name, fields in recipes().items()},
    }
    if as_json:
        return _json(sections)
    for title, entries in sections.items():
        print(title.capitalize())
        _grid(list(entries.items()), left=2, indent="  ")
