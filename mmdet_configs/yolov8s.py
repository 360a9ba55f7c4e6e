_base_ = "_base_/yolo.py"

model = dict(generation=8, widths=[32, 64, 128, 256, 512], repeats=[1, 2, 2, 1, 1])
