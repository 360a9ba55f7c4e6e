summary: EFPNet's Tables 5 and 7, on frames of Drone-vs-Bird
data:
  name: drone-vs-bird
  source: https://github.com/wosdetc/challenge
  frame: 1920x1080
  video_frames: 2168
recipe: efpnet-paper
seeds: 3
tables:
  ablation:
    published: {paper: efpnet, table: 5}
    ablation:
      base: rtdetr-r18
      factors:
        A: {attention: hcm}
        B: {upsample: dysample}
        C: {neck: psft}
  comparison:
    published: {paper: efpnet, table: 7}
    # What the paper's Table 1 leaves open follows each model's own code base.
    models:
      - {base: faster-rcnn, recipe: &mmdetection {warmup_bias_rate: 0}}
      - {base: yolov5m, recipe: &yolo {mosaic: 1, clip_norm: 10}}
      - {base: yolov8m, recipe: *yolo}
      - {base: yolo11m, recipe: *yolo}
      - {base: deformable-detr, recipe: *mmdetection}
      - {base: uav-detr, recipe: {mosaic: 1}}
      - efpnet
