_base_ = "_base_/yolo.py"

model = dict(type="YOLOv7")
