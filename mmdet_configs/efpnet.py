_base_ = "rtdetr-r18.py"

model = dict(attention="hcm", upsample="dysample", neck="psft")
