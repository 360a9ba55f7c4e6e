_base_ = ["coco.py", "runtime.py"]

model = dict(
    data_preprocessor=dict(
        type="mmdet.DetDataPreprocessor", mean=[0, 0, 0], std=[255, 255, 255], bgr_to_rgb=True, pad_size_divisor=32
    ),
    num_classes=80,
    upsample="nearest",
)
