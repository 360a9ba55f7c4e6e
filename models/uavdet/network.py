"""What every detector is to the code that trains, runs and counts it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from torch import Tensor, nn

from uavdet.boxes import Predictions, Targets


class Network(nn.Module, ABC):
    """Takes (B, 3, H, W) RGB images in 0..1. `forward` is what is counted and timed: all but the final NMS."""

    FIXED = "forward"  # the largest of its methods on images in which no shape and no branch depends on their values

    @abstractmethod
    def features(self, images: Tensor) -> Sequence[Tensor]:
        """The maps that the head reads, finest first."""

    @abstractmethod
    def loss(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        """Scalar loss terms, to be added up. They are finite for a batch with no targets."""

    @abstractmethod
    def detect(self, images: Tensor, floor: float, cap: int) -> Predictions:
        """Boxes after the model's own NMS, if it has one. Those under `floor` or past the best `cap` may be gone."""

    def scores(self, images: Tensor, floor: float, cap: int) -> Tensor:
        """(B, N) the scores of `detect`, through which a gradient reaches `features`."""
        return self.detect(images, floor, cap).scores

    def parts(self) -> Mapping[str, Sequence[str]]:
        """The submodules that make up each part, for a breakdown of cost. A nested part is not counted twice."""
        return {name: [name] for name, _ in self.named_children()}
