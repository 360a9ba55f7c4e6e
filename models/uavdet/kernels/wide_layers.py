"""Half precision for the wide layers alone, in code that we did not write and whose boxes must stay in fp32."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode

MIN_WIDTH = 128  # a layer that reads or writes fewer values may be reading or writing boxes


class WideLayersInBf16(TorchFunctionMode):
    """Inside it, such a layer multiplies in bf16 and returns fp32. Everything else is as it was."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: Sequence[Any] = (),
        keywords: Mapping[str, Any] | None = None,
    ) -> Any:
        if function in (F.linear, F.conv2d) and len(arguments) > 1 and min(arguments[1].shape[:2]) >= MIN_WIDTH:
            with torch.autocast("cpu", torch.bfloat16):
                return function(*arguments, **keywords or {}).float()
        return function(*arguments, **keywords or {})
