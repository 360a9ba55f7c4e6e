_base_ = "rtdetr-r18.py"

model = dict(backbone=dict(type="resnet34"), decoder_layers=4)
