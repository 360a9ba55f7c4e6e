"""Recipes and inference protocols: everything that decides a run but its model, data and seed."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bench.errors import suggest

USUAL_CAP, VISDRONE_CAP = 300, 500  # detections


def _not_a_truth_value(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}.")
    return value


Count = Annotated[int, Field(gt=0), BeforeValidator(_not_a_truth_value)]
Share = Annotated[float, Field(ge=0, le=1)]
Judged = Literal["ap50", "ap", "ap_small", "ap50_ultralytics", "ap_ultralytics"]  # the metrics that get intervals
InputSize = Annotated[int, Field(ge=64, le=4096, multiple_of=32)]


class Strict(BaseModel):
    """Frozen settings in which a misspelt field is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"unknown field '{name}'. {suggest(name, cls.model_fields)}")
        return given


class Verdicts(Strict):
    """What a suite's verdicts are of. Both are fixed beforehand, and not picked once the results are in."""

    metric: Judged = "ap50"
    margin: Annotated[float, Field(gt=0, le=100)] | None = None  # in points, within which two rows are equivalent


class Protocol(Strict):
    """How a frame becomes detections. A table has one."""

    input_size: InputSize
    tiled: bool = False  # False: the frame is stretched to one input
    tile_overlap: Annotated[int, Field(ge=0)] = 32
    scale_step: Annotated[float, Field(ge=0.1, le=0.8)] = 0.4
    score_floor: Share = 0.001
    max_detections: Count = USUAL_CAP

    @model_validator(mode="after")
    def _tiles_advance(self) -> Self:
        if self.tile_overlap > self.input_size // 2:
            raise ValueError(f"tile_overlap ({self.tile_overlap}) is over half of input_size. Lower it.")
        return self


class Recipe(Protocol):
    """How a model is trained. Its protocol fields say how validation picks the checkpoint."""

    epochs: Count
    steps_per_epoch: Count | None = None  # None: one pass over the training images
    batch_size: Annotated[int, Field(ge=2)]
    validate_every: Count = 1
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    execution: Literal["tuned", "plain", "graphs"] = "tuned"

    optimiser: Literal["adamw", "muon"] = "adamw"
    learning_rate: Annotated[float, Field(gt=0)]
    schedule: Literal["constant", "cosine"]
    weight_decay: Annotated[float, Field(ge=0)]
    clip_norm: Annotated[float, Field(gt=0)]
    warmup_steps: Annotated[int, Field(ge=0)]  # at most a tenth of the run
    warmup_bias_rate: Annotated[float, Field(ge=0)] = 0
    ema_share: Share  # the average's memory, as a share of the run; at most 10,000 steps

    zoom: Annotated[float, Field(ge=0, le=0.9)]
    shift: Share = 0
    flip: Share = 0.5
    hue: Share = 0
    saturation: Share = 0
    brightness: Share = 0
    mosaic: Share = 0  # of the inputs, those made of four frames or windows

    # For tiled recipes.
    empty_share: Share = 0  # of the windows, those not placed on a target
    mined_frames: Annotated[int, Field(ge=0)] = 0  # training frames searched for false alarms after each epoch

    @model_validator(mode="after")
    def _every_field_has_an_effect(self) -> Self:
        for field in ("shift",) if self.tiled else ("empty_share", "mined_frames"):
            if getattr(self, field):
                raise ValueError(f"{field} has no effect where tiled is {str(self.tiled).lower()}. Set it to 0.")
        return self

    @property
    def protocol(self) -> Protocol:
        return Protocol(**self.model_dump(include=set(Protocol.model_fields)))

    @property
    def keyed(self) -> dict[str, Any]:
        """As keys and records hold it. The usual execution goes unsaid, since it is no part of what is learnt."""
        return self.model_dump(exclude={"execution"} if self.execution == "tuned" else set())

    def epoch_steps(self, images: int) -> int:
        return self.steps_per_epoch or math.ceil(images / self.batch_size)

    def steps(self, images: int) -> int:
        """The length of a run, for a training split of `images`."""
        return self.epochs * self.epoch_steps(images)

    @property
    def batch_megapixels(self) -> float:
        return self.batch_size * self.input_size**2 / 1e6

    def megapixels(self, images: int) -> float:
        """All that a run trains on, for a training split of `images`."""
        return self.steps(images) * self.batch_megapixels

    @property
    def validates_once(self) -> bool:
        return self.validate_every >= self.epochs

    def validates_after(self, epoch: int) -> bool:
        """Epochs count from 1, and the last is always validated."""
        return epoch % self.validate_every == 0 or epoch == self.epochs
