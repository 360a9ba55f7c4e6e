_base_ = __import__("mmdet_configs").stock("faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py")

model = dict(backbone=dict(init_cfg=None, frozen_stages=-1, norm_eval=False))

custom_imports = dict(imports=["uavdet"])
custom_hooks = [dict(type="PlainCheckpointHook")]
