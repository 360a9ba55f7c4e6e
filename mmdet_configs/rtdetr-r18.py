_base_ = ["_base_/coco.py", "_base_/runtime.py"]

model = dict(
    type="RTDETR",
    data_preprocessor=dict(
        type="mmdet.DetDataPreprocessor", mean=[0, 0, 0], std=[255, 255, 255], bgr_to_rgb=True, pad_size_divisor=32
    ),
    num_classes=80,
    backbone=dict(type="resnet18"),
    attention="aifi",
    upsample="nearest",
    neck="ccff",
    loss="varifocal",
    hidden=256,
    heads=8,
    feedforward=1024,
    expansion=0.5,
    repeats=3,
    decoder_layers=3,
    queries=300,
    denoising=100,
)
