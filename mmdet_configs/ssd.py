_base_ = __import__("mmdet_configs").stock("ssd/ssd300_coco.py")

model = dict(
    # The stock inputs are of +-128, for Caffe's pretrained weights.
    data_preprocessor=dict(std=[58.395, 57.12, 57.375]),
    backbone=dict(init_cfg=None),
    # The stock strides of the last two maps hold at 300 px alone. Padded, those maps have stride 64 at any size.
    neck=dict(level_paddings=(1, 1, 1, 1)),
    bbox_head=dict(anchor_generator=dict(strides=[8, 16, 32, 64, 64, 64])),
)

custom_imports = dict(imports=["uavdet"])
custom_hooks = [*_base_.custom_hooks, dict(type="PlainCheckpointHook")]
