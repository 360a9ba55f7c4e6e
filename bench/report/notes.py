"""What a reader needs to know about a table's figures, a sentence each."""

from collections.abc import Callable, Iterator

from bench.report.rows import ResultRow, ResultTable, changes_text
from bench.stats.intervals import equal_scenes
from bench.stats.verdicts import Gap
from bench.store.lock import DatasetFacts
from bench.store.scores import MAX_BLOCKS

GAPS = "A dash marks a figure that is not measured, or whose run failed."


def by_row(table: ResultTable, sentence: Callable[[ResultRow], object], *, named: bool = False) -> Iterator[str]:
    """Each distinct sentence once, after the names of its rows unless it holds for all. Empty ones are left out."""
    groups: dict[str, list[ResultRow]] = {}
    for row in table.rows:
        if text := sentence(row):
            groups.setdefault(str(text), []).append(row)
    for text, rows in groups.items():
        yield text if len(rows) == len(table.rows) and not named else f"{_names(table, rows)}: {text}"


def _names(table: ResultTable, rows: list[ResultRow]) -> str:
    """The shortest way to point at `rows`: by their data, by their models, or by both."""
    for name in (lambda row: row.data, lambda row: row.name):
        names = list(dict.fromkeys(map(name, rows)))
        if all(names) and len(rows) < len(table.rows) and sum(name(row) in names for row in table.rows) == len(rows):
            return ", ".join(names)
    return ", ".join(map(table.caption, rows))


def notes(table: ResultTable) -> list[str]:
    found = table.cautions
    if table.factors:
        found.append(f"Changes to {table.rows[0].name}: {table.legend}.")
    if any(row.scores for row in table.rows):
        found += _of_accuracy(table)
    found += by_row(table, failures, named=True)
    found += by_row(table, leak)
    found += by_row(table, _frame)
    if speed := next((row.speed for row in table.rows if row.speed), None):
        found.append(f"FPS is of the forward pass without a final NMS, eager and in fp32, on {speed.hardware}.")
    if table.runtimes:
        found.append("A column that names a runtime is of the same weights, run and scored on that runtime.")
    # Models that took turns in one timing share its yardstick.
    speeds = [speed for row in table.rows for speed in (row.speed, *(on.speed for on in row.runtimes.values()))]
    if len(yardsticks := {speed.yardstick_ms for speed in speeds if speed and speed.yardstick_ms}) > 1:
        found.append(
            f"FPS is from {len(yardsticks)} separate timings, between which a fixed network's time differed by "
            f"{max(yardsticks) / min(yardsticks) - 1:.0%}."
        )
    found += by_row(table, _left_out, named=True)
    return [*found, GAPS] if any(not (row.scores and row.cost and row.speed) for row in table.rows) else found


def _of_accuracy(table: ResultTable) -> Iterator[str]:
    trained = [row for row in table.rows if not row.setting.imported]
    if shared := next((row for row in trained if not row.setting.own_recipe), None):
        yield f"Recipe {_recipe(shared)}, from scratch{' unless marked' * any(row.marks for row in trained)}."
    for about in (starting_point, imported):
        yield from by_row(table, about, named=True)
    yield from by_row(table, lambda row: row.setting.own_recipe and f"own recipe, {_recipe(row)}.", named=True)
    if len({record.settings["precision"] for row in trained for record in row.trainings}) > 1:
        yield from by_row(table, _precision)
    yield from by_row(table, _transfer)
    yield from by_row(table, preparation)
    if not table.smoke:
        yield from by_row(table, _scoring)
        yield "P and R are at the threshold with the best F1 on validation."
    if any(len(row.scores) > 1 for row in table.rows):
        yield "Mean ± SD over seeds."
    elif not table.smoke:
        yield "With one seed, a gap between rows cannot be told from noise."
    yield from _of_verdicts(table)


def starting_point(row: ResultRow) -> str | None:
    """It begins in lower case."""
    setting, record = row.setting, next(iter(row.trainings), None)
    sources = [f"the backbone {(record and record.pretrained) or setting.pretrained}"] * bool(setting.pretrained)
    if setting.origin:
        share = f" ({record.started_share:.1%} of its parameters)" if record and record.started_share else ""
        unknown = ", whose training images are not known" * (setting.origin.seen_images is None)
        sources.append(f"the weights of {setting.origin.name}{share}{unknown}")
    return f"every seed starts from {' and '.join(sources)}." if sources else None


def imported(row: ResultRow) -> str | None:
    """It begins in lower case."""
    files = [score.imported for score in row.scores if score.imported]
    if not files:
        return None
    return (
        f"another code base's predictions, scored here, with detections on {'at least ' * (len(files) > 1)}"
        f"{min(file.images for file in files):,} test frames and scores down to "
        f"{max(file.lowest_score for file in files):.2g}."
        + " P and R need its predictions on validation."
        * (row.scores[0].threshold is None)
    )


def _of_verdicts(table: ResultTable) -> Iterator[str]:
    gaps = table.differences[table.verdicts.metric]
    if judged := [row for row, gap in gaps.items() if gap.verdict]:
        reference = "the first row on the same test data" if table.mixes_data else table.rows[0].name
        yield f"Δ is the difference from {reference}. {how_judged(table, len(judged))} Bold marks a better row."
        yield from by_row(table, scenes)
    if not table.smoke and any(len(row.scores) > 1 for row in table.rows):
        yield from by_row(table, lambda row: _no_verdict(gaps.get(row)), named=True)


def _no_verdict(gap: Gap | None) -> str | None:
    return f"no verdict ({gap.reason})." if gap and gap.reason else None


def how_judged(table: ResultTable, comparisons: int) -> str:
    """For a family of that many."""
    holm = f" Verdicts have Holm's correction for {comparisons} comparisons." * (comparisons > 1)
    margin = f" Equivalent means within ±{table.verdicts.margin:g} points." if table.verdicts.margin else ""
    return f"The 95% intervals cover both the seeds and the test scenes.{holm}{margin}"


def scenes(row: ResultRow) -> str | None:
    frames = next((score.left_out.frames for score in row.scores if score.left_out), None)
    if frames is None or row.setting.tested is None:
        return None
    origin = f" They come from {row.setting.tested.groups_from}." * bool(row.setting.tested.groups_from)
    scenes = f"{len(frames)} scenes" if len(frames) < MAX_BLOCKS else f"{MAX_BLOCKS} blocks of scenes"
    return f"The test split has {scenes}, worth {equal_scenes(frames):.0f} of equal size.{origin}"


def failures(row: ResultRow) -> str:
    return " ".join(f"Seed {run.keys.seed} failed: {run.failure.rstrip('.')}." for run in row.runs if run.failure)


def _precision(row: ResultRow) -> str | None:
    used = sorted({record.settings["precision"] for record in row.trainings})
    return f"Trained in {' and '.join(used)}." if used else None


def _recipe(row: ResultRow) -> str:
    return " with ".join(filter(None, [row.setting.recipe, changes_text(row.setting)]))


def _scoring(row: ResultRow) -> str | None:
    tested = row.setting.tested
    if tested is None or "test" not in tested.images:
        return None
    regions = ", outside VisDrone's ignored regions" * tested.is_visdrone
    return (
        f"Accuracy is in percent on {tested.images['test']} whole test frames by COCO's rules, with up to "
        f"{row.setting.protocol['max_detections']} detections{regions}."
    )


def preparation(row: ResultRow) -> str:
    """What was done to the data beyond reading it."""
    trained, tested = row.setting.dataset, row.setting.tested
    sentences = list(_prepared(trained))
    if row.setting.transfer and tested:
        sentences += [f"In {tested.name}: {sentence[0].lower()}{sentence[1:]}" for sentence in _prepared(tested)]
    return " ".join(sentences)


def _prepared(facts: DatasetFacts | None) -> Iterator[str]:
    if facts and (frames := sum(facts.images.values())) < (facts.footage_frames or 0):
        yield f"The {frames:,} frames are taken at even steps from the videos' {facts.footage_frames:,}."
    if facts and facts.selection:
        merged = {name: sources for name, sources in facts.selection.items() if sources != [name]}
        names = (f"{name} ({' + '.join(merged[name])})" if name in merged else name for name in facts.selection)
        yield f"Classes kept: {', '.join(names)}."
    if facts and facts.made:
        splits = f"{' and '.join(facts.made.splits)} split{'s were' if facts.made.splits[1:] else ' was'}"
        yield f"The {splits} made by {facts.made.by}; the lists are in results/splits/{facts.made.lists}."


def _transfer(row: ResultRow) -> str | None:
    if (transfer := row.setting.transfer) is None:
        return None
    pairs = [(theirs, ours) for theirs, ours in transfer.classes.items() if theirs != ours]
    changes = [f"'{theirs}' is {f'scored as {ours!r}' if ours else 'left out'}" for theirs, ours in pairs]
    return "; ".join(["Evaluate-only, with the weights and threshold of the training data", *changes]) + "."


def leak(row: ResultRow) -> str | None:
    trained, transfer = row.setting.dataset, row.setting.transfer
    causes = []
    if transfer and transfer.seen_images:
        causes.append(f"{transfer.seen_images} test images are also in the training data, or nearly so")
    if (origin := row.setting.origin) and origin.seen_images:
        causes.append(f"{origin.seen_images} held-out images trained the weights that it starts from")
    if trained and trained.near_duplicates:
        held_out = sum(count for split, count in trained.images.items() if split != "train")
        causes.append(f"{trained.near_duplicates} of {held_out} held-out images have a near-duplicate in another split")
    if trained and trained.shared_groups:
        causes.append(f"{trained.shared_groups} scenes are in more than one split")
    return f"{' and '.join(causes)}, which inflates accuracy." if causes else None


def _frame(row: ResultRow) -> str | None:
    if row.cost is None:
        return None
    setting = row.setting
    inputs = f"{row.cost.tiles} tiles of" if setting.protocol["tiled"] else "stretched to"
    return (
        f"GFLOPs (2 x multiply-adds, attention included) and FPS are for a {setting.frame[0]}x{setting.frame[1]} "
        f"frame, {inputs} {setting.protocol['input_size']} px, with the fused model at {setting.classes} "
        f"class{'es' * (setting.classes > 1)}."
    )


def _left_out(row: ResultRow) -> str | None:
    if row.cost is None:
        return None
    uncounted = row.cost.uncounted and f"GFLOPs leave out {', '.join(row.cost.uncounted)}."
    unused = row.cost.unused and f"{sum(row.cost.unused.values()):,} of its parameters are never used."
    return " ".join(text for text in (uncounted, unused) if text)
