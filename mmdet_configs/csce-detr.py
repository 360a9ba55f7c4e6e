_base_ = "rtdetr-r50.py"

model = dict(context="csce", gate="agff", loss="iou-adaptive")
