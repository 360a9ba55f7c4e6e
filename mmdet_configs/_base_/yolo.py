_base_ = "detector.py"

model = dict(type="YOLO", test_cfg=dict(score_thr=0.001))
