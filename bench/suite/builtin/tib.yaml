summary: EFPNet's Tables 2, 3, 4 and 6, on the TIB dataset
data:
  name: tib
  source: https://github.com/kyn0v/TIB-Net
  frame: 1920x1080
recipe: efpnet-paper
seeds: 3
tables:
  backbones:
    published: {paper: efpnet, table: 2}
    models: [rtdetr-hgnetv2, rtdetr-fasternet, rtdetr-efficientvit, rtdetr-r50, rtdetr-r34, rtdetr-r18]
  attention:
    published: {paper: efpnet, table: 3}
    models:
      - rtdetr-r18
      - {name: rtdetr-r18 + HiLo, base: rtdetr-r18, attention: hilo}
      - {name: rtdetr-r18 + HCM-Attn, base: rtdetr-r18, attention: hcm}
  ablation:
    published: {paper: efpnet, table: 4}
    ablation:
      base: rtdetr-r18
      factors:
        A: {attention: hcm}
        B: {upsample: dysample}
        C: {neck: psft}
  comparison:
    published: {paper: efpnet, table: 6}
    # What the paper's Table 1 leaves open follows each model's own code base.
    models:
      - {base: faster-rcnn, recipe: &mmdetection {warmup_bias_rate: 0}}
      - {base: yolov5m, recipe: &yolo {mosaic: 1, clip_norm: 10}}
      - {base: yolov8m, recipe: *yolo}
      - {base: yolo11m, recipe: *yolo}
      - {base: deformable-detr, recipe: *mmdetection}
      - {base: uav-detr, recipe: {mosaic: 1}}
      - efpnet
