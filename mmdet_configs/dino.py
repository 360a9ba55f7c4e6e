_base_ = __import__("mmdet_configs").stock("dino/dino-4scale_r50_8xb2-12e_coco.py")

# From scratch, each residual branch starts with a gain of zero. Left frozen, it would never learn.
model = dict(backbone=dict(init_cfg=None, frozen_stages=-1, norm_eval=False, norm_cfg=dict(requires_grad=True)))
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=1.0))))

custom_imports = dict(imports=["uavdet"])
custom_hooks = [dict(type="PlainCheckpointHook")]
