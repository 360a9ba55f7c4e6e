_base_ = "rtdetr-nano.py"

model = dict(attention="hcm", upsample="dysample", neck="psft")
