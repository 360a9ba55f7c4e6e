summary: The CSCE paper's Tables 2 and 3 and the first half of its Table 4, on Drone Detection V2
# The paper gives no source or frame size. Only the time to decode a frame depends on it.
data: {name: drone-detection-v2, frame: 640x640}
recipe: csce-paper
seeds: 3
tables:
  comparison:
    published: {paper: csce, table: 2}
    # What the paper's Table 1 leaves open follows each model's own code base.
    models:
      - ssd
      - faster-rcnn
      - {base: yolov7, recipe: &yolo {mosaic: 1, clip_norm: 10}}
      - {base: yolov8s, recipe: *yolo}
      - {base: yolov8m, recipe: *yolo}
      - {base: yolov8l, recipe: *yolo}
      - {base: yolo11n, recipe: *yolo}
      - deformable-detr
      - dino
      - rtdetr-r50
      - csce-detr
  ablation:
    published: {paper: csce, table: 3}
    ablation:
      base: rtdetr-r50
      factors:
        CSCE: {context: csce}
        AGFF: {gate: agff}
        Loss: {loss: iou-adaptive}
  generalisation:
    published: {paper: csce, table: 4}
    models: [rtdetr-r50, csce-detr]
