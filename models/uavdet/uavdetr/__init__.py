"""The parts that UAV-DETR (Zhang et al., 2025) puts into RT-DETR's slots."""
