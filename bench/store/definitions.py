"""How a paper defined a figure, so that ours can be given the same way, and what it claims."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from bench.store.records import Cost
from bench.store.scores import Metrics
from bench.suite.schema import FrameSize
from bench.suite.settings import Count, Judged, Strict

COUNTS = {
    "params": "all parameters",
    "params_thop": "the parameters that thop sees",
    "gflops": "2 x fvcore's multiply-adds",
    "gmacs": "fvcore's multiply-adds",
    "gflops_thop": "2 x thop's multiply-adds",
    "gmacs_thop": "thop's multiply-adds",
}
PER_PARAMETER = {None: 1, "millions": 1e-6, "MiB": 4 / 2**20}


class Claim(Strict):
    """Something that a paper says of a row of one of its tables: it beats another row, or reaches a frame rate."""

    text: str
    table: str
    dataset: str | None = None  # where the table has several
    model: str
    measure: Judged | Literal["gflops", "params", "fps"]
    against: str | None = None  # better is higher, but for counts lower
    by: Annotated[float, Field(gt=0)] | None = None  # points of accuracy
    at_least: Annotated[float, Field(gt=0)] | None = None  # frames a second

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.against is None) == (self.at_least is None) or (self.at_least and self.measure != "fps"):
            raise ValueError("needs either `against`, another row, or for fps `at_least`.")
        if self.by and not self.is_accuracy:
            raise ValueError(f"`by` is for accuracy, and not for {self.measure}.")
        return self

    @property
    def is_accuracy(self) -> bool:
        return self.measure in get_args(Judged)


class Definition(Strict):
    """A measure of accuracy, `fps`, or a count. The other fields say how a count was taken."""

    measure: Annotated[str, Field(pattern=f"^({'|'.join([*Metrics.model_fields, 'fps', *COUNTS])})$")]
    classes: Count = 1
    size: FrameSize = (640, 640)
    fused: bool = False
    unit: Literal["millions", "MiB"] | None = None  # of parameters
    unseen: tuple[Literal["grid_sampler", "roi_align"], ...] = ()  # compiled operators, which a tracer can miss

    @model_validator(mode="after")
    def _every_field_has_an_effect(self) -> Self:
        if (self.unit and not self.measure.startswith("params")) or (
            self.unseen and self.measure not in ("gflops", "gmacs")
        ):
            raise ValueError(f"`unit` is for parameters and `unseen` for fvcore's counts, not for {self.measure}.")
        return self

    @property
    def is_count(self) -> bool:
        return self.measure in COUNTS

    @property
    def is_accuracy(self) -> bool:
        return self.measure in Metrics.model_fields

    def count(self, cost: Cost) -> float:
        """This figure, from the cost of the model at these classes, size and fusion."""
        gmacs = cost.gmacs - sum(cost.operators.get(name, 0) for name in self.unseen)
        figures = {
            "params": cost.params_fused if self.fused else cost.params,
            "params_thop": cost.params_thop or 0,
            "gflops": 2 * gmacs,
            "gmacs": gmacs,
            "gflops_thop": cost.gflops_thop,
            "gmacs_thop": cost.gflops_thop / 2,
        }
        return figures[self.measure] * PER_PARAMETER[self.unit]

    def __str__(self) -> str:
        if self.is_accuracy:
            return "by Ultralytics' rules" if self.measure.endswith("_ultralytics") else "by COCO's rules"
        if not self.is_count:
            return "forward passes a second"
        unit = f" in {self.unit}" if self.unit else ""
        unseen = f" without {' and '.join(self.unseen)}" if self.unseen else ""
        size = "" if self.measure.startswith("params") else "{}x{}, ".format(*self.size)
        model = f"{self.classes} class{'es' * (self.classes > 1)}, {'fused' if self.fused else 'unfused'}"
        return f"{COUNTS[self.measure]}{unit}{unseen} ({size}{model})"
