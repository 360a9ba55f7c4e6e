"""The parts that the CSCE paper puts into RT-DETR's slots."""
