_base_ = "rtdetr-r50.py"

model = dict(backbone=dict(type="hgnetv2"))
