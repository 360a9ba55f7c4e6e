_base_ = "_base_/yolo.py"

model = dict(generation=5, widths=[48, 96, 192, 384, 768], repeats=[2, 4, 6, 2, 2])
