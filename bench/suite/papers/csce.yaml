# The figures printed by the paper that adds CSCE, AGFF and the IoU-adaptive loss to RT-DETR. It does not say how it
# counted: each definition is the one under which its counts come out, and they differ from row to row.
title: the CSCE paper
recipe:
  {epochs: 300, batch_size: 16, input_size: 640, optimiser: adamw, learning_rate: 1.0e-3, weight_decay: 1.0e-4,
   tiled: false, steps_per_epoch: null}

datasets:
  drone-detection-v2:
    title: Drone Detection V2
    images: 5534
    note: The paper gives no source or split for Drone Detection V2, which is known here by its size alone.
  visdrone:
    title: VisDrone2019-DET
    images: 8629
    classes: 10
    note: >-
      The paper says that it tested on VisDrone without fine-tuning, but VisDrone has no drone class. These rows are
      trained on it.

columns:
  Size (MB): {measure: params_thop, unit: MiB}
  GFLOPs: {measure: gmacs_thop}
  mAP50: {measure: ap50}
  mAP50:95: {measure: ap}
  APs: {measure: ap_small}
  APm: {measure: ap_medium}
  APl: {measure: ap_large}
  Params (M): {measure: params, classes: 80, unit: millions}
  FPS: {measure: fps}

models:
  SSD:
    base: ssd
    note: The paper's counts fit a head with one logit an anchor, which leaves none for background; ours has two.
  Faster R-CNN:
    base: faster-rcnn
    note: The paper's size fits a ResNet-50 C4 model; ours is MMDetection's, with an FPN.
  YOLOv7:
    base: yolov7
    columns:
      Size (MB): {measure: params, unit: MiB}
  YOLOv8s:
    base: yolov8s
    columns: &doubled
      Size (MB): &eighty {measure: params, classes: 80, unit: MiB}
      GFLOPs: {measure: gflops_thop, fused: true}
  YOLOv8m: {base: yolov8m, columns: *doubled}
  YOLOv8l:
    base: yolov8l
    columns: &single
      Size (MB): *eighty
      GFLOPs: {measure: gmacs_thop, classes: 80}
  YOLOv11: {base: yolo11n, columns: *single}
  Deformable-DETR:
    base: deformable-detr
    note: &unknown We know of no configuration with the paper's size; ours is MMDetection's.
  DINO: {base: dino, note: *unknown}
  RT-DETR-R50:
    base: rtdetr-r50
    note: >-
      The paper's counts fit frozen backbone norms, which thop does not see, and a proposal box head that runs on every
      token. Ours trains the norms, and runs that head on the 300 chosen tokens.
  Ours:
    base: csce-detr
    note: &sizes The modules as the paper describes them are far smaller than it prints.
  Exp 1: {base: rtdetr-r50}
  Exp 2: {base: rtdetr-r50, slots: {context: csce}, note: *sizes}
  Exp 3: {base: rtdetr-r50, slots: {gate: agff}, note: *sizes}
  Exp 4: {base: rtdetr-r50, slots: {loss: iou-adaptive}, note: "A loss has no parameters, yet the paper's count grows."}
  Exp 5: {base: rtdetr-r50, slots: {context: csce, gate: agff}, note: *sizes}
  Exp 6: {base: rtdetr-r50, slots: {context: csce, loss: iou-adaptive}, note: *sizes}
  Exp 7: {base: rtdetr-r50, slots: {gate: agff, loss: iou-adaptive}, note: *sizes}
  Exp 8: {base: csce-detr, note: *sizes}

tables:
  '2':
    columns: [Size (MB), GFLOPs, mAP50, 'mAP50:95', FPS]
    rows:
      drone-detection-v2:
        SSD:             90.07 136.59 93.9 58.0 141.38
        Faster R-CNN:    107.90 470.47 87.8 44.2 34.50
        YOLOv7:          141.89 52.56 94.6 55.8 152.00
        YOLOv8s:         42.60 28.4 93.9 59.7 271.89
        YOLOv8m:         98.81 78.7 94.8 60.1 203.23
        YOLOv8l:         166.67 82.97 94.7 60.5 164.26
        YOLOv11:         10.01 3.31 94.3 59.1 198.75
        Deformable-DETR: 157.03 152.2 90.3 58.7 64.71
        DINO:            163.43 165.2 92.5 59.2 75.44
        RT-DETR-R50:     155.96 67.90 92.9 60.1 73.40
        Ours:            238.83 122.12 95.7 61.8 75.75
  '3':
    columns: [mAP50, 'mAP50:95', APs, APm, APl, Params (M), FPS]
    note: Our copy of the paper does not show which two modules its rows 5 to 7 have. We take them in the usual order.
    rows:
      drone-detection-v2:
        Exp 1: 92.9 60.1 40.8 60.0 78.5 42.9 73.6
        Exp 2: 93.8 60.9 42.1 65.2 80.1 51.1 74.3
        Exp 3: 93.9 59.8 41.2 62.1 78.9 46.9 74.6
        Exp 4: 92.6 60.5 42.3 64.5 79.2 44.1 78.2
        Exp 5: 93.7 61.6 43.3 66.0 80.2 65.3 81.0
        Exp 6: 93.5 61.3 43.6 65.7 78.5 63.6 73.8
        Exp 7: 92.8 61.1 42.5 64.6 79.8 58.1 77.8
        Exp 8: 95.7 61.8 45.1 65.8 80.7 62.6 75.8
  '4':
    columns: [mAP50, 'mAP50:95']
    rows:
      drone-detection-v2:
        RT-DETR-R50: 92.9 60.1
        Ours:        95.7 61.8
      visdrone:
        RT-DETR-R50: 47.9 29.3
        Ours:        49.5 30.5

# What the paper says in words, in ours. Each is judged where a suite regenerates its table.
claims:
  - {text: "The full model gains 2.8 AP50",
     table: '2', model: Ours, against: RT-DETR-R50, measure: ap50, by: 2.8}
  - {text: "The full model gains 1.7 AP50:95",
     table: '2', model: Ours, against: RT-DETR-R50, measure: ap, by: 1.7}
  - {text: "The full model beats YOLOv8m, the next best in AP50",
     table: '2', model: Ours, against: YOLOv8m, measure: ap50}
  - {text: "The full model is faster than its baseline",
     table: '2', model: Ours, against: RT-DETR-R50, measure: fps}
  - {text: "The full model gains 4.3 AP on small targets",
     table: '3', model: Exp 8, against: Exp 1, measure: ap_small, by: 4.3}
  - {text: "CSCE alone gains 1.3 AP on small targets",
     table: '3', model: Exp 2, against: Exp 1, measure: ap_small, by: 1.3}
  - {text: "AGFF alone gains 1.0 AP50",
     table: '3', model: Exp 3, against: Exp 1, measure: ap50, by: 1.0}
  - {text: "The IoU-adaptive loss alone gains 1.5 AP on small targets",
     table: '3', model: Exp 4, against: Exp 1, measure: ap_small, by: 1.5}
  - {text: "The full model gains 1.6 AP50 on VisDrone",
     table: '4', dataset: visdrone, model: Ours, against: RT-DETR-R50, measure: ap50, by: 1.6}
