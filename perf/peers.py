"""Us and our peers in turn, on the same work and hardware: `tox -e perf -- DATASET`. Linux only."""

import argparse
import json
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import scoring
import torch
import yaml
from sample import write_sample
from turns import Contender, take_turns

import bench
from bench.allocator import ALLOCATOR
from bench.execute.machine import Machine, find_machine

CONTENDERS = Path(__file__).with_name("contenders")
IMAGES = {"cpu": {"train": 32, "val": 8, "test": 16}, "cuda": {"train": 800, "val": 200, "test": 300}}
ULTRALYTICS = {"rtdetr-r18": "rtdetr-resnet18.yaml", "rtdetr-r50": "rtdetr-resnet50.yaml", "yolov8m": "yolov8m.yaml"}
STOCK = ("faster-rcnn", "dino")  # at batch 2, for memory
MODELS = (*ULTRALYTICS, *STOCK, "efpnet", "csce-detr")
PREDICTED, PREDICTION_LAPS = ("rtdetr-r18", "yolov8m"), 7
OUR_RUNTIMES = {"cpu": ["auto", "openvino", "onnxruntime", "eager"], "cuda": ["auto", "fused", "cuda-graphs"]}
THEIR_RUNTIMES = {"cpu": ["shipped", "square", "bf16", "openvino", "onnx"], "cuda": ["shipped", "square", "fp16"]}


@dataclass(frozen=True)
class Course:
    machine: Machine
    folder: Path
    images: dict[str, int]
    classes: int
    laps: int
    peak_gflops: float
    untouched: bool

    @property
    def data(self) -> Path:
        return self.folder / "data"

    def contender(self, name: str, *arguments: object, is_peer: bool = True, ends_itself: bool = False) -> Contender:
        """Peers get every core and our allocator's settings, unless untouched. Ours gets what it gives itself."""
        favours = ALLOCATOR | {"OMP_NUM_THREADS": str(self.machine.whole.hardware.threads)}
        environment = favours if is_peer and not self.untouched else {}
        hidden = {"CUDA_VISIBLE_DEVICES": self.machine.whole.gpu}
        return Contender(name, [*arguments, self.machine.device], environment | hidden, ends_itself)

    def ours(self, model: str, out: Path, execution: str = "tuned") -> Contender:
        recipe = {"epochs": self.laps + 1, "batch_size": 2 if model in STOCK else 8, "execution": execution}
        out.mkdir(parents=True)
        suite = {"data": str(self.data), "recipe": recipe, "seeds": 1, "models": [model]}
        (out / "suite.yaml").write_text(yaml.safe_dump(suite))
        command = ["-m", "bench", "run", "--suite", out / "suite.yaml", "--out", out, "--only", "train,infer,score"]
        return self.contender(f"ours: {model}, {execution}", *command, "--device", is_peer=False, ends_itself=True)

    def ultralytics(self, task: str, model: str, variant: str) -> Contender:
        arguments = (task, ULTRALYTICS[model], variant, self.data, self.folder / model / "ultralytics")
        return self.contender(f"Ultralytics: {variant}", CONTENDERS / "with_ultralytics.py", *arguments)

    def train(self, model: str) -> None:
        out, is_cpu = self.folder / model, self.machine.device == "cpu"
        field = [self.ours(model, out / "ours")]
        if not is_cpu and model not in STOCK:
            field.append(self.ours(model, out / "graphs", "graphs"))
        if model in ULTRALYTICS:
            variants = ["shipped", *["bf16"] * (is_cpu and self.machine.has_bf16 and not self.untouched)]
            field += [self.ultralytics("train", model, variant) for variant in variants]
        if model in STOCK:
            arguments = (CONTENDERS / "with_mmdetection.py", model, 2, self.data, out / "stock")
            field.append(self.contender("MMDetection: shipped", *arguments))
        if model == "efpnet":
            field.append(self.ours("rtdetr-r18", out / "base"))
        # Those of ResNet-50 do not fit in 24 GB together.
        for group in [[each] for each in field] if is_cpu and model == "rtdetr-r50" else [field]:
            take_turns(group, self.laps)
        passes = 3 * self.images["train"] + self.images["val"]
        self.show(f"Training {model}", field, self.images["train"], passes, model)
        if not is_cpu:
            self.show_waiting(model, out / "alone")

    def show_waiting(self, model: str, out: Path) -> None:
        """From a run of its own, since a run that is stopped counts that time as waiting."""
        alone = self.ours(model, out, "graphs")
        alone.start()
        alone.finish()
        share = json.loads(next(out.glob("results/train/*.json")).read_text())["waiting_share"]
        print(
            f"With graphs, the loop waited for data {share:.1%} of the steps' time. The GPU waits no longer than that."
        )

    def predict(self, model: str) -> None:
        device, script, out = self.machine.device, CONTENDERS / "with_ours.py", self.folder / model / "ours"
        ours, theirs = (["auto"], ["shipped"]) if self.untouched else (OUR_RUNTIMES[device], THEIR_RUNTIMES[device])
        field = [self.contender(f"ours: {name}", script, name, self.data, out, is_peer=False) for name in ours]
        variants = [name for name in theirs if name != "square" or model.startswith("yolo")]
        field += [self.ultralytics("predict", model, variant) for variant in variants]
        take_turns(field, PREDICTION_LAPS)
        self.show(f"File to boxes, {model}", field, self.images["test"], self.images["test"], model)

    def show(self, title: str, field: list[Contender], images: int, passes: int, model: str) -> None:
        """A lap is `images`, and has the arithmetic of so many forward `passes`."""
        least = passes * bench.cost(model, classes=self.classes).gflops / self.peak_gflops
        print(f"\n{title}. The ceiling is {images / least:.2f} images/s.")
        print(
            f"{'':30}{'images/s':>9}{'ms':>8}{'of ceiling':>12}{'peak GB':>9}   time against the first (range of laps)"
        )
        for each in field:
            seconds = statistics.median(each.seconds)
            ratios = [theirs / ours for ours, theirs in zip(field[0].seconds, each.seconds, strict=True)]
            print(
                f"{each.name:30}{images / seconds:9.2f}{1000 * seconds / images:8.1f}{least / seconds:12.0%}"
                f"{each.peak_gb:9.1f}   {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
                flush=True,
            )


@torch.inference_mode()
def peak_gflops(machine: Machine) -> float:
    """A second, of a large 3x3 convolution in the best precision that the machine trains in."""
    like = {"device": machine.device, "dtype": torch.bfloat16 if machine.has_bf16 else torch.float32}
    x, weight = (
        torch.randn(shape, **like).contiguous(memory_format=torch.channels_last)
        for shape in ((4 if machine.device == "cpu" else 64, 256, 80, 80), (256, 256, 3, 3))
    )
    seconds = []
    for _ in range(40):
        start = time.perf_counter()
        torch.conv2d(x, weight, padding=1)[0, 0, 0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 2 * x[:, 0].numel() * weight.numel() / 1e9 / min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="with train, val and test splits")
    parser.add_argument("--only", nargs="+", choices=[*MODELS, "scoring"], default=[*MODELS, "scoring"])
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--laps", type=int, default=3, help="timed epochs, after one that warms up")
    parser.add_argument("--share", type=float, default=1, help="of the usual number of images")
    parser.add_argument("--untouched", action="store_true", help="peers' defaults alone, with their own thread counts")
    given = parser.parse_args()
    machine = find_machine(given.device)
    images = {split: round(count * given.share) for split, count in IMAGES[machine.device].items()}
    with tempfile.TemporaryDirectory() as folder:
        classes = write_sample(given.dataset, Path(folder, "data"), images)
        course = Course(machine, Path(folder), images, classes, given.laps, peak_gflops(machine), given.untouched)
        print(f"{machine.whole.hardware}, at most {course.peak_gflops:,.0f} GFLOP/s. Images: {images}", flush=True)
        for model in (model for model in MODELS if model in given.only):
            course.train(model)
            if model in PREDICTED:
                course.predict(model)
    if "scoring" in given.only:
        print()
        scoring.main()


if __name__ == "__main__":
    main()
