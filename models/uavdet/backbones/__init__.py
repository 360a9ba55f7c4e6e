"""RT-DETR's `backbone` slot: (B, 3, H, W) -> four maps at strides 4, 8, 16 and 32, with `channels` channels."""
