"""The files of one trained model, under `work_dirs/runs/` or as it is exported."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.files import atomic, read_bytes
from bench.own.sources import SourceFile, Sources
from bench.store.documents import Document

MARK_BYTES = 8  # of an image's digest


class _Code(Document):
    parts: dict[str, Sources]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def weights(self) -> Path:
        return self.path / "weights.pt"

    @property
    def code(self) -> Path:
        return self.path / "code.json"

    @property
    def seen(self) -> Path:
        return self.path / "seen.bin"

    @property
    def lock(self) -> Path:
        """Held by the process that works on it."""
        return self.path / ".lock"

    @property
    def state(self) -> Path:
        return self.path / "state.json"

    def predictions(self, infer_key: str, split: str) -> Path:
        return self.path / f"{infer_key}-{split}.npz"

    def write_code(self, code: Mapping[str, Sources]) -> None:
        """The user's files as they were trained, without their folders' names."""

        def placeless(sources: Sources) -> Sources:
            files = {name: SourceFile(Path(f.path).name, f.text, f.is_package) for name, f in sources.files.items()}
            return Sources(sources.entries, files, sources.main)

        if code:
            _Code(parts={place: placeless(sources) for place, sources in code.items()}).write(self.code)

    def read_code(self) -> dict[str, Sources]:
        return _Code.read(self.code).parts if self.code.exists() else {}

    def write_seen(self, marks: Iterable[bytes]) -> None:
        """`marks` are digests of the images that the weights were trained on."""
        with atomic(self.seen) as draft:
            draft.write_bytes(b"".join(sorted({mark[:MARK_BYTES] for mark in marks})))

    def read_seen(self) -> set[bytes] | None:
        if not self.seen.exists():
            return None
        content = read_bytes(self.seen, "a list")
        return {content[start : start + MARK_BYTES] for start in range(0, len(content), MARK_BYTES)}
