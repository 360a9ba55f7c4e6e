"""The parts that EFPNet puts into RT-DETR's slots."""
