_base_ = "_base_/yolo.py"

model = dict(generation=8, widths=[16, 32, 64, 128, 256], repeats=[1, 2, 2, 1, 1])
