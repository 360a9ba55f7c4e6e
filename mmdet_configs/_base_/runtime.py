# A schedule for MMDetection's own tools. `bench` takes its own from the suite's recipe.
custom_imports = dict(imports=["uavdet"])
default_scope = "mmdet"

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=200)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=1e-4, weight_decay=1e-4),
    paramwise_cfg=dict(norm_decay_mult=0, bias_decay_mult=0),
    clip_grad=dict(max_norm=0.1),
)
param_scheduler = [dict(type="LinearLR", start_factor=0.001, by_epoch=False, end=2000)]

default_hooks = dict(checkpoint=dict(type="CheckpointHook", interval=1, max_keep_ckpts=2))
custom_hooks = [dict(type="PlainCheckpointHook")]
visualizer = dict(type="DetLocalVisualizer", name="visualizer")
