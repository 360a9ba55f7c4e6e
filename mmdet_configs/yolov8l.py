_base_ = "_base_/yolo.py"

model = dict(generation=8, widths=[64, 128, 256, 512, 512], repeats=[3, 6, 6, 3, 3])
