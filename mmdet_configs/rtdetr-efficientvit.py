_base_ = "rtdetr-r18.py"

model = dict(backbone=dict(type="efficientvit"))
