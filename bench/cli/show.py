"""What each command prints: text for people, or one JSON object."""

import dataclasses
import json
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.cli.printing import print_grid, print_json

if TYPE_CHECKING:
    from bench.audit.summary import BoxSizes, Summary
    from bench.deploy.export import Exported
    from bench.deploy.footage import Predicted
    from bench.execute.estimate import Outlook
    from bench.execute.status import SuiteStatus
    from bench.report.formats import Sheet
    from bench.report.write import Report
    from bench.store.records import Cost, Hardware, Timed


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "undefined" if value is None else f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"


def aside(line: str) -> None:
    """On standard error, so that JSON stays alone on standard output."""
    print(line, file=sys.stderr)


def audit(summary: Summary, page: Path, as_json: bool) -> None:
    if as_json:
        return print_json(summary.model_dump() | {"page": str(page)})
    frame = ", most often {}x{}".format(*summary.frame) if summary.frame else ""
    print(f"{summary.name}: {summary.layout} labels{frame}. Classes: {_text(summary.classes)}.")
    if summary.footage:
        print("Videos: {videos:,}, with {frames:,} frames and {boxes:,} boxes in all.".format(**summary.footage))
    rows: list[Sequence[str]] = [("", "images", "empty", "boxes", "groups", "similarity to train: median", "highest")]
    for name, split in summary.splits.items():
        near = split.nearest_training
        counts = map(_text, (split.images, split.empty_images, split.boxes, split.groups))
        rows.append(
            (name + " (made)" * split.made, *counts, *(map(_text, (near.median, near.max)) if near else ("", "")))
        )
    print()
    print_grid(rows if summary.nearest else [row[:5] for row in rows])
    if summary.groups_from:
        print(f"Groups come from {summary.groups_from}.")
    _box_sizes({"as labelled": summary.box_sizes, f"at {summary.input_size} px": summary.resized_box_sizes})
    print("" if summary.findings else "\nNo findings.")
    for finding in summary.findings:
        print(f"{finding.severity} ({finding.kind}): {finding.message}")
        if finding.files:
            print(f"    such as {finding.files[0]}")
    print(f"\nPictures, and every file by name: {page}")


def _box_sizes(sizes: Mapping[str, BoxSizes | None]) -> None:
    rows = [
        (name, f"{s.median:.1f} px", *(f"{share:.0f}%" for share in (s.under_8, s.under_16, s.under_32)))
        for name, s in sizes.items()
        if s
    ]
    if rows:
        print()
        print_grid([("boxes", "median", "under 8 px", "under 16", "under 32"), *rows])


def starter(summary: Summary, path: Path) -> None:
    for finding in summary.findings:
        aside(f"{finding.severity}: {finding.message}")
    print(f"Wrote {path}. Next:\n  bench run --suite {shlex.quote(str(path))} --plan")


def figures(values: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(values)
    else:
        print_grid([(name, _text(value)) for name, value in values.items()])


def cost(counted: Cost, as_json: bool) -> None:
    if as_json:
        return print_json(counted.model_dump(exclude={"tiles"}))
    figures(counted.model_dump(exclude={"tiles", "operators", "parts", "unused"}), as_json)
    print()
    rows = [(name, *map(_text, dict(part).values())) for name, part in counted.parts.items()]
    print_grid([("part", "params", "params_fused", "gflops"), *rows])
    if counted.unused:
        print("\nIncluded above, but never used:")
        print_grid([(name, _text(params)) for name, params in counted.unused.items()], indent="  ")


def latencies(models: Sequence[str], timings: Sequence[Timed], hardware: Hardware, as_json: bool) -> None:
    names = [model for model in models for _ in range(len(timings) // len(models))]
    rows = [{"model": name} | timing.model_dump() for name, timing in zip(names, timings, strict=True)]
    if as_json:
        return print_json({"hardware": hardware.model_dump(), "models": rows})
    lines = [
        [
            name,
            t.runtime,
            f"{t.fps:.2f} [{t.fps_low:.2f}, {t.fps_high:.2f}]",
            f"{t.ratio:.3f} [{t.ratio_low:.3f}, {t.ratio_high:.3f}]" * (t is not timings[0]),
            f"{t.forward_ms:.1f} ({t.forward_p95_ms:.1f})",
            f"{t.file_to_boxes_ms:.1f} ({t.file_to_boxes_p95_ms:.1f})",
        ]
        for name, t in zip(names, timings, strict=True)
    ]
    headings = ["Model", "Runtime", "FPS", "Times the first", "Forward, ms (p95)", "File to boxes, ms (p95)"]
    print_grid([headings, *lines], "llrrrr")
    print(f"{timings[0].repeats} turns on {hardware}. The 95% intervals are of this timing alone.")


def scores(values: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(values)
    figures({name: value for name, value in values.items() if name != "classes"}, as_json)
    if len(values["classes"]) > 1:
        print()
        print_grid(
            [("class", "targets", "ap", "ap50"), *((n, *map(_text, c.values())) for n, c in values["classes"].items())]
        )


def _sheet(sheet: Sheet) -> None:
    print(f"\n{sheet.title}\n")
    print_grid([sheet.headings, *sheet.lines], sheet.alignment)
    print("", *sheet.notes, sep="\n")


def report(written: Report, as_json: bool) -> None:
    if as_json:
        kinds = {"tables": written.measured, **written.behind}
        sheets = {kind: {name: sheet.records for name, sheet in sheets.items()} for kind, sheets in kinds.items()}
        return print_json({**sheets, "claims": written.claims.records if written.claims else []})
    for name, sheet in written.measured.items():
        _sheet(sheet)
        if name in written.behind["effects"]:
            _sheet(written.behind["effects"][name])
    if written.claims:
        print(f"\n{written.claims.title}\n")
        print_grid([(record["status"], record["claim"]) for record in written.claims.records], "ll")
    print(f"\nTables and figures: {written.folder}\nAll on one page: {written.folder / 'index.html'}")


def comparison(result: Mapping[str, Any], as_json: bool) -> None:
    print(json.dumps(result, allow_nan=False) if as_json else result["sentence"])


def explanation(facts: Mapping[str, Any], as_json: bool) -> None:
    import yaml

    if as_json:
        return print_json(facts)
    figures = {
        n: round(v, 4) if isinstance(v, float) else v for n, v in facts["figures"].items() if v not in (None, "")
    }
    shown = {name: value for name, value in {**facts, "figures": figures}.items() if value}
    print(yaml.safe_dump(shown, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110), end="")


def checks(sheet: Sheet, as_json: bool) -> None:
    if as_json:
        return print_json({"passed": all(record["passed"] for record in sheet.records), "checks": sheet.records})
    _sheet(sheet)


def plan(outlook: Outlook, as_json: bool) -> None:
    from bench.execute.progress import duration

    if as_json:
        return print_json(dataclasses.asdict(outlook) | {"hardware": outlook.hardware.model_dump()})
    rows = [(r.name, ", ".join(r.stages), duration(r.seconds) if r.stages else "", r.status) for r in outlook.runs]
    if rows:
        print_grid([("Run", "To do", "Time", "Status"), *rows], "llll")
    reused = sum(run.status == "reused" for run in outlook.runs)
    print(f"\n{sum(bool(run.stages) for run in outlook.runs)} runs to do, {reused} reused.", end=" ")
    print(f"{outlook.costs} models to count, {outlook.speeds} to time.")
    if outlook.seconds:
        print(f"Estimated time: {duration(outlook.seconds)}, {outlook.slots} at a time on {outlook.hardware}.")
        print(f"Estimated disk: {outlook.disk_bytes / 1e9:.1f} GB.")


def status(suites: Sequence[SuiteStatus], as_json: bool) -> None:
    from bench.execute.progress import duration

    if as_json:
        return print_json({"suites": list(map(dataclasses.asdict, suites))})
    for suite in suites:
        counts = ", ".join(f"{count} {name}" for name, count in suite.counts.items() if count)
        print(f"{suite.suite}: {counts or 'no runs'}")
        rows = []
        for run in (run for run in suite.runs if run.status not in ("done", "waiting")):
            left, log = run.seconds_left and f"{duration(run.seconds_left)} left", run.status == "failed" and run.log
            notes = filter(None, [run.job and f"job {run.job}", run.detail, left, log and f"see {log}"])
            rows.append((run.name, run.status, "; ".join(map(str, notes))))
        if rows:
            print_grid(rows, "lll", indent="  ")


def predicted(done: Predicted, as_json: bool) -> None:
    if as_json:
        return print_json(dataclasses.asdict(done))
    print(f"{done.detections:,} detections in {done.frames:,} frame{'s' * (done.frames != 1)}: {done.folder}")


def exported(done: Exported, as_json: bool) -> None:
    if as_json:
        return print_json(dataclasses.asdict(done))
    print(*done.notes, f"In {done.folder}:", *(f"  {path.name}" for path in done.files), sep="\n")
