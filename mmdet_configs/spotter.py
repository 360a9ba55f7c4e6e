_base_ = "_base_/detector.py"

model = dict(type="Spotter", widths=[16, 48, 96, 128], mirrored=True, test_cfg=dict(score_thr=0.001))
