"""A paragraph of methods for each table, from the settings that its records were made with."""

from collections.abc import Iterator, Mapping, Sequence

from bench.report.effects import assumes_no_interactions
from bench.report.latex import latex_text
from bench.report.notes import by_row, failures, imported, leak, preparation, scenes, starting_point
from bench.report.rows import METRIC_NAMES, ResultRow, ResultTable

OPTIMISERS = {"adamw": "AdamW", "muon": "Muon, with AdamW for what is not a matrix,"}
AUGMENTATIONS = {
    "flip": "horizontal flips (probability {:g})",
    "zoom": "zoom ({:g})",
    "shift": "shifts ({:g})",
    "hue": "hue ({:g})",
    "saturation": "saturation ({:g})",
    "brightness": "brightness ({:g})",
    "mosaic": "mosaics of four (probability {:g})",
}


def listed(items: Sequence[object]) -> str:
    texts = list(dict.fromkeys(map(str, items)))
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def methods(table: ResultTable) -> str:
    sentences = table.cautions
    for about in (_data, preparation, leak, _training, _selection, _seeds):
        sentences += by_row(table, about)
    for about in (starting_point, imported, failures):
        sentences += by_row(table, about, named=True)
    for about in (_inference, _scoring):
        sentences += by_row(table, about)
    sentences += _statistics(table)
    for about in (_cost, _speed):
        sentences += by_row(table, about)
    records = [record for row in table.rows for record in (*row.trainings, *row.scores, row.cost, row.speed) if record]
    if records:
        packages = {"uav-bench": "uav-bench", "torch": "PyTorch", "mmdet": "MMDetection"}
        versions = [f"{title} {listed([r.versions[name] for r in records])}" for name, title in packages.items()]
        sentences.append(f"We used {listed(versions)}.")
    return " ".join(sentences) or "Nothing has been measured."


def methods_latex(paragraphs: Mapping[str, str]) -> str:
    """`paragraphs` are by the names of their tables."""
    return "".join(f"\\paragraph{{{latex_text(names)}.}} {latex_text(text)}\n\n" for names, text in paragraphs.items())


def paragraphs(tables: Sequence[ResultTable]) -> dict[str, str]:
    """Tables with the same methods share one."""
    names: dict[str, list[str]] = {}
    for table in tables:
        names.setdefault(methods(table), []).append(table.name)
    return {f"Methods of {listed(sharing)}": text for text, sharing in names.items()}


def _data(row: ResultRow) -> str | None:
    data, transfer = row.setting.dataset, row.setting.transfer
    if data is None or not (row.trainings or row.scores):
        return None
    sizes = listed([f"{count:,} for {split}" for split, count in data.images.items()])
    kind = "generated images" if data.generated else "images"
    classes = f"{len(data.classes)} classes" if data.classes[1:] else "one class"
    other = (
        f" The test images are instead the {transfer.dataset.images['test']:,} of {transfer.dataset.name}."
        if transfer
        else ""
    )
    return f"The dataset {data.name} has {classes}, and its {kind} are {sizes}.{other}"


def _training(row: ResultRow) -> str | None:
    if not row.trainings:
        return None
    record = row.trainings[0]
    recipe, size = record.settings["recipe"], record.settings["recipe"]["input_size"]
    inputs = f"frames stretched to {size} x {size} px"
    if recipe["tiled"]:
        mined = ", some of those on the model's own false alarms" * bool(recipe["mined_frames"])
        inputs = f"{size} px crops, {recipe['empty_share']:.0%} of them not placed on a target{mined}"
    rate = "a cosine rate from" if recipe["schedule"] == "cosine" else "a constant rate of"
    used = [text.format(recipe[field]) for field, text in AUGMENTATIONS.items() if recipe[field]]
    models = "Narrow models" if "narrow model" in row.labels else "Models"
    return (
        f"{models} were trained{' from scratch' * (not row.marks)} on {inputs}, for "
        f"{recipe['epochs']} epoch{'s' * (recipe['epochs'] > 1)} ({record.steps:,} steps) at batch size "
        f"{recipe['batch_size']} in {listed([r.settings['precision'] for r in row.trainings])}, on "
        f"{listed([r.hardware for r in row.trainings])}. The optimiser was {OPTIMISERS[recipe['optimiser']]} at {rate} "
        f"{recipe['learning_rate']:g} after {record.warmup_steps:,} warm-up steps, with weight decay "
        f"{recipe['weight_decay']:g} and gradients clipped to a norm of {recipe['clip_norm']:g}. "
        f"Augmentation was {listed(used) or 'not used'}."
    )


def _selection(row: ResultRow) -> str | None:
    if not row.trainings:
        return None
    record = row.trainings[0]
    recipe = record.settings["recipe"]
    weights = (
        f"a moving average of the weights over {record.ema_steps:,.0f} steps" if recipe["ema_share"] else "the weights"
    )
    if recipe["validate_every"] >= recipe["epochs"]:
        return f"We kept {weights}, as at the last epoch."
    every = (
        "every epoch" if recipe["validate_every"] == 1 else f"every {recipe['validate_every']} epochs and at the last"
    )
    return f"We validated {weights} {every}, and kept the best by 0.1 AP50 + 0.9 AP50:95."


def _seeds(row: ResultRow) -> str | None:
    count = len(row.scores)
    return f"Figures are the mean of {count} seeds." if count > 1 else "Figures are of one seed." if count else None


def _inference(row: ResultRow) -> str | None:
    protocol = next((run.infer.settings["protocol"] for run in row.runs if run.infer and run.score), None)
    if protocol is None:
        return None
    way = f"stretched to {protocol['input_size']} px"
    if protocol["tiled"]:
        way = (
            f"as {protocol['input_size']} px tiles that overlap by at least {protocol['tile_overlap']} px, at native "
            f"scale and at each {protocol['scale_step']:g} of the scale before, merged by NMS"
        )
    return (
        f"Whole test frames were predicted in fp32, {way}, keeping up to {protocol['max_detections']} detections with "
        f"a score of at least {protocol['score_floor']:g}."
    )


def _scoring(row: ResultRow) -> str | None:
    if not row.scores:
        return None
    regions = ", outside VisDrone's ignored regions" * bool(row.setting.tested and row.setting.tested.is_visdrone)
    return f"AP follows COCO{regions}. Precision and recall are at IoU 0.5 and the best F1's threshold on validation."


def _statistics(table: ResultTable) -> Iterator[str]:
    metric, margin = table.verdicts.metric, table.verdicts.margin
    effects = any(gap.verdict for gap in table.effects[metric].values())
    if effects or any(gap.verdict for gap in table.differences[metric].values()):
        yield (
            f"Intervals for differences in {METRIC_NAMES[metric]} are Student's at 95%, with Satterthwaite's degrees "
            "of freedom. They add the variance between seeds to a jackknife over the test scenes, less the noise that "
            "both hold. Verdicts use Holm's correction within each table."
        )
        yield from by_row(table, scenes)
        if margin:
            yield f"Rows are called equivalent where the difference is shown to lie within ±{margin:g} points."
    if effects:
        assumed = assumes_no_interactions(table)
        noise = "taken from the interactions, which are assumed to be zero" if assumed else "pooled over its cells"
        yield f"Main effects are contrasts over the whole factorial design, with the seeds' variance {noise}."


def _cost(row: ResultRow) -> str | None:
    if row.cost is None:
        return None
    inputs = "the {} tiles of a {}x{} frame".format(row.cost.tiles, *row.setting.frame)
    return (
        f"GFLOPs are twice the multiply-adds of the fused model for {inputs if row.cost.tiles > 1 else 'one input'} at "
        f"{row.setting.protocol['input_size']} px, counted by fvcore with attention included."
    )


def _speed(row: ResultRow) -> str | None:
    if row.speed is None:
        return None
    return f"FPS is from the median forward pass of a frame, eager and in fp32, on {row.speed.hardware}."
