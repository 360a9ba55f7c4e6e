_base_ = "rtdetr-r18.py"

model = dict(
    backbone=dict(type="resnet10", width=16),
    hidden=64,
    heads=4,
    feedforward=128,
    repeats=1,
    decoder_layers=2,
    queries=20,
    denoising=5,
)
