_base_ = "rtdetr-r18.py"

model = dict(backbone=dict(type="resnet50"), expansion=1.0, decoder_layers=6)
