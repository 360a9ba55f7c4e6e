_base_ = "rtdetr-r18.py"

model = dict(upsample="dysample", neck="msff", downsample="fd", align="sac", loss="inner-siou")
