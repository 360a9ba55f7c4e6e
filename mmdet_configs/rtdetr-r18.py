_base_ = "_base_/detector.py"

model = dict(
    type="RTDETR",
    backbone=dict(type="resnet18"),
    attention="aifi",
    context="none",
    gate="none",
    neck="ccff",
    downsample="conv",
    align="none",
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
