_base_ = "_base_/yolo.py"

model = dict(generation=11, widths=[64, 128, 256, 512, 512], repeats=[1, 1, 1, 1, 1], nested=True)
