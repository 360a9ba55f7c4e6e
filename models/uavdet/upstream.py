"""Every change that we make to mmcv, mmengine and mmdet, each with its reason."""

import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from mmengine.registry import HOOKS
from torch import Tensor

from uavdet.kernels.regions import pool_regions
from uavdet.kernels.sampling import read_points
from uavdet.kernels.switch import is_tuned
from uavdet.operators import SERVED

try:
    from mmengine.hooks import Hook
    from mmengine.utils.dl_utils import misc
except ImportError as error:
    # mmcv and mmengine require the desktop build of OpenCV, which does not load on a server without libGL.
    error.add_note(
        "If OpenCV cannot find a system library, use its headless build: "
        "pip uninstall -y opencv-python && pip install --force-reinstall --no-deps opencv-python-headless"
    )
    raise


class MissingOperators(ModuleType):
    """Stands in for `mmcv._ext`: mmdet wants every compiled operator at import, though its models call few."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*args: object, **kwargs: object) -> NoReturn:
            raise NotImplementedError(f"The operator '{name}' needs compiled mmcv. Install it in place of mmcv-lite.")

        return missing


@HOOKS.register_module()
class PlainCheckpointHook(Hook):
    """Keep a stock Runner's checkpoints loadable with `weights_only=True`, which is torch's default.

    mmengine stores its log history and numpy scalars in them. Only the smoothing of logged values is lost.
    """

    priority = "LOWEST"

    def before_save_checkpoint(self, runner: object, checkpoint: dict[str, Any]) -> None:
        checkpoint["message_hub"]["log_scalars"] = {}
        for name in ("message_hub", "meta", "param_schedulers"):
            if name in checkpoint:
                checkpoint[name] = _without_numpy(checkpoint[name])


def _without_numpy(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: _without_numpy(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_without_numpy(item) for item in value)
    return value


def _serve_operators() -> None:
    stand_in = MissingOperators("mmcv._ext")
    vars(stand_in).update({operator.__name__: operator for operator in SERVED})
    # With no loader, mmengine still reports that compiled mmcv is absent.
    stand_in.__spec__ = importlib.machinery.ModuleSpec("mmcv._ext", loader=None)
    sys.modules["mmcv._ext"] = stand_in

    from mmcv.ops import multi_scale_deform_attn

    # Deformable attention then takes mmcv's own `grid_sample` path on a GPU, as it does on a CPU.
    multi_scale_deform_attn.IS_CUDA_AVAILABLE = False


def _tune_deformable_attention() -> None:
    """mmcv's path for a CPU, compiled or not, takes most of a Deformable DETR's step."""
    from mmcv.ops import multi_scale_deform_attn

    plain = multi_scale_deform_attn.multi_scale_deformable_attn_pytorch

    def read(values: Tensor, sizes: Tensor, points: Tensor, weights: Tensor) -> Tensor:
        if is_tuned(values):
            return read_points(values, sizes.tolist(), points, weights.flatten(3))
        return plain(values, sizes, points, weights)

    multi_scale_deform_attn.multi_scale_deformable_attn_pytorch = read


def _tune_roi_align() -> None:
    """On two cores it takes half of Faster R-CNN's step, and on more cores more."""
    from mmcv.ops import RoIAlign

    plain = RoIAlign.forward

    def forward(layer: Any, maps: Tensor, rois: Tensor) -> Tensor:
        if is_tuned(maps) and layer.aligned and layer.pool_mode == "avg" and len(rois):
            return pool_regions(maps, rois, layer.output_size, layer.spatial_scale, layer.sampling_ratio)
        return plain(layer, maps, rois)

    RoIAlign.forward = forward


def _find_loader(name: str) -> object:
    return (spec := importlib.util.find_spec(name)) and spec.loader


def apply() -> None:
    """Stand in for compiled mmcv, unless it is present, offer it our tuned kernels, and mend what is broken."""
    if "mmcv._ext" not in sys.modules and not importlib.util.find_spec("mmcv._ext"):
        _serve_operators()
    # Every Runner looks for compiled mmcv with `pkgutil.find_loader`, which Python 3.14 no longer has.
    misc.pkgutil = SimpleNamespace(find_loader=_find_loader)
    _tune_deformable_attention()
    _tune_roi_align()

    from mmdet.models.dense_heads import SSDHead

    # Its base class reads this in `predict`, and it never sets it.
    SSDHead.loss_cls = None
