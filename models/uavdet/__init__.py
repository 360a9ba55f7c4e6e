"""Small-drone detectors for MMDetection. Import this package before `mmdet.models` or `mmdet.apis`."""

from uavdet import upstream

upstream.apply()

from uavdet.detectors import RTDETR, YOLO, Spotter, YOLOv7  # noqa: E402  (mmdet.models imports only after the patches)

__all__ = ["RTDETR", "YOLO", "Spotter", "YOLOv7"]
