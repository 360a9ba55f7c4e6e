_base_ = "_base_/yolo.py"

model = dict(generation=8, widths=[48, 96, 192, 384, 576], repeats=[2, 4, 4, 2, 2])
