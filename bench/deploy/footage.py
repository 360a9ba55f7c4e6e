"""`bench predict`: a detector over an image, a video or a folder of them, with drawn copies and one JSON file."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from PIL import Image

from bench.data.images import Pixels, read_image
from bench.data.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, printable
from bench.data.tree import Tree
from bench.deploy.boxes import Boxes, drawn
from bench.deploy.card import Card
from bench.errors import InputError, gathering, refuse_all
from bench.files import UNPUBLISHED, atomic, check_outside, read_bytes, write_text
from bench.store.keys import digest

if TYPE_CHECKING:
    from bench.deploy.detector import Detector

RESULTS, MARK = "predictions.json", "boxes"
OUR_STARTS = (b'[\n{"file_name"', b"[\n]")
TICKS = 60_000  # a second, in a drawn video


@dataclass(frozen=True, kw_only=True)
class Predicted:
    folder: Path
    results: Path  # a COCO results file
    runtime: str
    threshold: float
    frames: int
    detections: int


class Job(NamedTuple):
    files: dict[str, Path]  # by their names in the results
    folder: Path
    is_default: bool


def _suffix(path: Path) -> str:
    return path.suffix[1:].lower()


def plan_footage(source: Path, card: Card, out: Path, to: Path | None) -> Job:
    """Everything that can be refused before a model is loaded."""
    source = source.expanduser().absolute()
    if not source.exists():
        raise InputError(f"{source}: there is no such file or folder.")
    own = f"{source.resolve().stem}-{digest(str(source.resolve()))[:4]}"  # many folders are called `images`
    folder = to.expanduser().absolute() if to else out / "predictions" / card.folder_name / own
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--to: {folder} is not a folder.")
    if (folder / RESULTS).is_file() and not read_bytes(folder / RESULTS, "JSON").startswith(OUR_STARTS):
        raise InputError(f"{folder / RESULTS}: is another program's, and would be replaced. Give --to another folder.")
    if source.is_dir():
        check_outside(source, folder, "--to")
    paths = sorted(file.path for file in Tree.of(source).files) if source.is_dir() else [source]
    files = {
        path.relative_to(source if source.is_dir() else source.parent).as_posix(): path
        for path in paths
        if _suffix(path) in IMAGE_SUFFIXES | VIDEO_SUFFIXES and path.is_file()
    }
    if not files:
        known = ", ".join(sorted(IMAGE_SUFFIXES | VIDEO_SUFFIXES))
        raise InputError(f"{source}: {'has' if source.is_dir() else 'is'} no image or video. They end in: {known}.")
    return Job(files, folder, to is None)


def predict_footage(detector: Detector, job: Job, *, draw: bool, advance: Callable[[], None]) -> Predicted:
    """A file that cannot be read stops nothing, and all such are named at the end."""
    work = _Work(detector, job, draw, advance)
    if job.is_default:
        write_text(job.folder / ".gitignore", UNPUBLISHED)
    work.images([name for name, path in job.files.items() if _suffix(path) in IMAGE_SUFFIXES])
    for name in (name for name, path in job.files.items() if _suffix(path) in VIDEO_SUFFIXES):
        with gathering(work.problems):
            work.video(name)
    write_text(job.folder / RESULTS, "[" + ",".join(f"\n{row}" for row in work.rows) + "\n]\n")
    refuse_all([*work.problems, *[f"The rest is in {job.folder}"] * bool(work.problems and work.frames)])
    return Predicted(
        folder=job.folder,
        results=job.folder / RESULTS,
        runtime=detector.runtime,
        threshold=detector.threshold,
        frames=work.frames,
        detections=len(work.rows),
    )


@dataclass
class _Work:
    detector: Detector
    job: Job
    draw: bool
    advance: Callable[[], None]
    frames: int = 0
    rows: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def images(self, names: Iterable[str]) -> None:
        def readable() -> Iterator[tuple[str, Pixels]]:
            for name in names:
                with gathering(self.problems):
                    yield name, read_image(self.job.files[name])

        for name, pixels, boxes in self._detected(readable()):
            self._note(boxes, file_name=printable(name))
            if self.draw:
                with atomic(self.job.folder / f"{name}.{MARK}.jpg", durable=False) as draft:
                    drawn(pixels, boxes, self.detector.classes).save(draft, quality=92)

    def video(self, name: str) -> None:
        from bench.data.video import read_video

        frames = ((frame.seconds, frame.pixels()) for frame in read_video(self.job.files[name]))
        with _video_writer(self.job.folder / f"{name}.{MARK}.mp4") if self.draw else contextlib.nullcontext() as write:
            for index, (seconds, pixels, boxes) in enumerate(self._detected(frames)):
                self._note(boxes, file_name=printable(name), frame=index, seconds=round(seconds, 4))
                if write:
                    write(drawn(pixels, boxes, self.detector.classes), seconds)

    def _detected[T](self, frames: Iterator[tuple[T, Pixels]]) -> Iterator[tuple[T, Pixels, Boxes]]:
        for first in frames:
            batch = [first, *itertools.islice(frames, self.detector.batch_size(first[1]) - 1)]
            for frame, boxes in zip(batch, self.detector.detect([pixels for _, pixels in batch]), strict=True):
                yield *frame, boxes

    def _note(self, boxes: Boxes, **place: Any) -> None:
        card = self.detector.card
        for (left, top, right, bottom), score, label in zip(*(c.tolist() for c in vars(boxes).values()), strict=True):
            box = [round(value, 3) for value in (left, top, right - left, bottom - top)]
            kind = {"category_id": card.category_ids[label], "category": card.classes[label]}
            self.rows.append(json.dumps({**place, **kind, "bbox": box, "score": round(score, 6)}))
        self.frames += 1
        self.advance()


@contextlib.contextmanager
def _video_writer(path: Path) -> Iterator[Callable[[Image.Image, float], None]]:
    """H.264, with each frame at its own time. The sides are made even, as players need."""
    import av

    with atomic(path) as draft, av.open(draft, "w") as container:
        stream, last = container.add_stream("libx264", options={"preset": "veryfast", "crf": "20"}), -1
        stream.codec_context.time_base = stream.time_base = Fraction(1, TICKS)

        def write(image: Image.Image, seconds: float) -> None:
            nonlocal last
            image = image.crop((0, 0, image.width + image.width % 2, image.height + image.height % 2))
            if last < 0:
                stream.width, stream.height = image.size
            frame = av.VideoFrame.from_image(image)
            frame.time_base, frame.pts = stream.codec_context.time_base, (last := max(last + 1, round(seconds * TICKS)))
            container.mux(stream.encode(frame))

        yield write
        if last < 0:
            raise InputError(f"{path.name.removesuffix(f'.{MARK}.mp4')}: has no frame. Replace it.")
        container.mux(stream.encode(None))
