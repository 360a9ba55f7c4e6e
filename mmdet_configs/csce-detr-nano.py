_base_ = "rtdetr-nano.py"

model = dict(context="csce", gate="agff", loss="iou-adaptive")
