# The figures that EFPNet's paper prints. It does not say how it counted: each definition is the one under which its
# counts come out.
title: EFPNet's paper
hardware: an NVIDIA GeForce RTX 3060
recipe:
  {epochs: 200, batch_size: 8, input_size: 640, optimiser: adamw, learning_rate: 1.0e-4, weight_decay: 1.0e-4,
   tiled: false, steps_per_epoch: null}

datasets:
  tib:
    title: TIB
    images: 2850
    note: The paper gives no lists for its split of TIB, so its test frames may be others.
  drone-vs-bird:
    title: Drone-vs-Bird as the paper samples it
    images: [2168, 2167]
    note: The paper gives no list of its frames of Drone-vs-Bird, and does not say that its splits keep videos apart.
  dut: {title: DUT Anti-UAV, images: 10000}
  uett4k:
    title: UETT4K
    images: 33601
    note: The paper does not give its split of UETT4K, so its test frames may be others.

columns:
  P: {measure: precision_ultralytics}
  R: {measure: recall_ultralytics}
  mAP50: {measure: ap50_ultralytics}
  mAP50:95: {measure: ap_ultralytics}
  GFLOPs: {measure: gflops_thop, classes: 80, fused: true}
  Params: {measure: params, classes: 80, fused: true}
  FPS: {measure: fps}

models:
  HgNet: {base: rtdetr-hgnetv2}
  FasterNet:
    base: rtdetr-fasternet
    note: The paper's count is short by exactly the neck's twelve RepConvs, though its GFLOPs include them.
  EfficientVit: {base: rtdetr-efficientvit}
  ResNet50: {base: rtdetr-r50}
  ResNet34: {base: rtdetr-r34}
  ResNet18: {base: rtdetr-r18}
  Baseline: {base: rtdetr-r18}
  +HiLo:
    base: rtdetr-r18
    slots: {attention: hilo}
    note: HiLo's count is the one that the paper prints for HCM-Attn. No reading that we know gives this row's.
  +HCM-Attn: &hcm
    base: rtdetr-r18
    slots: {attention: hcm}
    note: The paper's count is plain HiLo's; ours follows its equations.
  A: *hcm
  B: {base: rtdetr-r18, slots: {upsample: dysample}}
  C:
    base: rtdetr-r18
    slots: {neck: psft}
    note: The paper counts an unused gate and no top-k branch; ours has the branch and no gate, as its equations do.
  A+B: {<<: *hcm, slots: {attention: hcm, upsample: dysample}}
  A+C:
    base: rtdetr-r18
    slots: {attention: hcm, neck: psft}
    note: &wide As for the single modules, and the paper's count also has a lateral twice as wide as that of C alone.
  B+C: {base: rtdetr-r18, slots: {upsample: dysample, neck: psft}, note: *wide}
  EFPNet:
    base: efpnet
    note: The paper's count is of plain HiLo and a neck with no top-k branch, without DySample; ours follows its text.
  Faster R-CNN:
    base: faster-rcnn
    columns:
      mAP50: {measure: ap50}
      mAP50:95: {measure: ap}
      GFLOPs: {measure: gmacs, size: 1344x768, unseen: [roi_align]}
      Params: {measure: params}
  Deformable DETR:
    base: deformable-detr
    columns:
      mAP50: {measure: ap50}
      mAP50:95: {measure: ap}
      GFLOPs: {measure: gmacs, size: 1333x750, unseen: [grid_sampler]}
      Params: {measure: params}
  YOLOv5m:
    base: yolov5m
    columns: &one-class
      GFLOPs: {measure: gflops_thop, fused: true}
      Params: {measure: params, fused: true}
  YOLOv8m: {base: yolov8m, columns: *one-class}
  YOLO11m:
    base: yolo11m
    columns:
      GFLOPs: {measure: gflops_thop}
      Params: {measure: params}
  UAV-DETR: {base: uav-detr}

tables:
  '2':
    columns: &all [P, R, mAP50, 'mAP50:95', GFLOPs, Params, FPS]
    rows:
      tib:
        HgNet:        88.7 88.3 84.7 33.7 103.8 32,148,396 46.2
        FasterNet:    87.9 86.9 81.5 31.7 28.8 9,138,516 126.2
        EfficientVit: 89.8 88.5 83.5 33.4 27.6 10,804,048 107.2
        ResNet50:     92.8 92.9 91.4 38.6 129.9 42,118,508 39.0
        ResNet34:     91.1 91.8 88.9 37.5 89.1 31,227,972 54.9
        ResNet18:     92.0 91.8 90.9 40.1 57.3 19,974,480 84.7
  '3':
    columns: *all
    rows:
      tib:
        Baseline:  92.0 91.8 90.9 40.1 57.3 19,974,480 84.7
        +HiLo:     92.2 91.9 91.0 40.3 57.8 19,965,422 78.3
        +HCM-Attn: 92.5 92.3 91.0 40.0 57.4 19,940,944 87.4
  '4':
    columns: *all
    note: &a-alone The paper's GFLOPs for A alone are a one-class figure; its Table 3 has 57.4.
    rows:
      tib:
        Baseline: 92.0 91.8 90.9 40.1 57.3 19,974,480 84.7
        A:        92.5 92.3 91.0 40.0 57.1 19,940,944 87.4
        B:        93.2 93.2 91.4 41.6 57.3 19,990,928 85.0
        C:        93.5 93.4 92.1 41.6 55.6 19,852,144 45.8
        A+B:      93.2 92.2 90.8 40.2 57.5 19,957,392 86.1
        A+C:      94.1 94.0 92.5 43.3 56.2 19,900,656 62.6
        B+C:      94.6 94.8 93.9 43.0 56.1 19,950,640 61.5
        EFPNet:   94.8 94.9 94.1 43.1 55.9 19,818,608 62.5
  '5':
    columns: *all
    note: *a-alone
    rows:
      drone-vs-bird:
        Baseline: 97.3 96.6 96.2 55.3 57.3 19,974,480 85.9
        A:        97.6 96.3 97.3 56.1 57.1 19,940,944 87.8
        B:        97.3 96.5 97.2 55.5 57.3 19,990,928 85.3
        C:        97.0 96.3 97.5 58.7 55.6 19,852,144 47.5
        A+B:      97.9 97.0 98.1 56.4 57.5 19,957,392 80.8
        A+C:      97.5 97.0 97.6 57.9 56.2 19,900,656 57.5
        B+C:      97.3 97.8 97.9 57.3 56.1 19,950,640 59.9
        EFPNet:   98.3 97.6 98.1 58.3 55.9 19,818,608 60.1
  '6':
    columns: *all
    rows:
      tib:
        Faster R-CNN:    83.7 77.6 84.7 41.5 207.9 41,348,181 13.1
        YOLOv5m:         87.1 69.2 77.9 34.8 64.0 25,045,795 102.9
        YOLOv8m:         82.6 73.3 79.5 35.6 78.7 25,840,339 88.0
        YOLO11m:         84.5 73.6 77.6 34.1 68.2 20,053,779 99.2
        Deformable DETR: 93.2 92.5 92.2 35.5 192.9 40,098,631 78.4
        UAV-DETR:        93.5 94.6 93.7 40.9 72.8 21,345,096 49.5
        EFPNet:          94.8 94.9 94.1 43.1 55.9 19,818,608 62.5
  '7':
    columns: *all
    rows:
      drone-vs-bird:
        Faster R-CNN:    94.5 91.7 95.5 57.5 207.9 41,348,181 13.7
        YOLOv5m:         93.2 88.7 92.8 52.8 64.0 25,045,795 92.3
        YOLOv8m:         94.2 89.0 93.9 53.7 78.7 25,840,339 81.9
        YOLO11m:         91.9 91.8 94.5 53.2 68.2 20,053,779 87.1
        Deformable DETR: 95.6 93.6 95.2 51.9 192.9 40,098,631 77.9
        UAV-DETR:        96.3 93.5 96.6 53.5 72.8 21,345,096 49.8
        EFPNet:          98.3 97.6 98.1 58.3 55.9 19,818,608 60.1
  '8':
    columns: [P, R, mAP50, 'mAP50:95', FPS]
    rows:
      tib:
        Baseline: 92.0 91.8 90.9 40.1 84.7
        EFPNet:   94.8 94.9 94.1 43.1 62.5
      drone-vs-bird:
        Baseline: 97.3 96.6 96.2 55.3 85.9
        EFPNet:   98.3 97.6 98.1 58.3 60.1
      dut:
        Baseline: 97.4 86.2 91.8 59.7 80.9
        EFPNet:   97.3 88.9 92.8 59.9 60.7
      uett4k:
        Baseline: 92.8 92.5 91.3 55.3 83.5
        EFPNet:   94.5 93.8 93.5 57.5 61.3

# What the paper says in words, in ours. Each is judged where a suite regenerates its table.
claims:
  - {text: "EFPNet gains 3.2 AP50 on TIB",
     table: '4', model: EFPNet, against: Baseline, measure: ap50_ultralytics, by: 3.2}
  - {text: "EFPNet gains 3.0 AP50:95 on TIB",
     table: '4', model: EFPNet, against: Baseline, measure: ap_ultralytics, by: 3.0}
  - {text: "HCM-Attn alone helps on TIB",
     table: '4', model: A, against: Baseline, measure: ap50_ultralytics}
  - {text: "DySample alone helps on TIB",
     table: '4', model: B, against: Baseline, measure: ap50_ultralytics}
  - {text: "PSFT-Net alone helps on TIB",
     table: '4', model: C, against: Baseline, measure: ap50_ultralytics}
  - {text: "EFPNet needs fewer GFLOPs than its baseline",
     table: '4', model: EFPNet, against: Baseline, measure: gflops}
  - {text: "EFPNet has fewer parameters than its baseline",
     table: '4', model: EFPNet, against: Baseline, measure: params}
  - {text: "EFPNet runs at 60 FPS or more",
     table: '4', model: EFPNet, measure: fps, at_least: 60}
  - {text: "EFPNet gains 1.9 AP50 on Drone-vs-Bird",
     table: '5', model: EFPNet, against: Baseline, measure: ap50_ultralytics, by: 1.9}
  - {text: "HCM-Attn alone helps on Drone-vs-Bird",
     table: '5', model: A, against: Baseline, measure: ap50_ultralytics}
  - {text: "DySample alone helps on Drone-vs-Bird",
     table: '5', model: B, against: Baseline, measure: ap50_ultralytics}
  - {text: "PSFT-Net alone helps on Drone-vs-Bird",
     table: '5', model: C, against: Baseline, measure: ap50_ultralytics}
  - {text: "EFPNet gains 0.4 AP50 over UAV-DETR, the next best on TIB",
     table: '6', model: EFPNet, against: UAV-DETR, measure: ap50_ultralytics, by: 0.4}
  - {text: "EFPNet needs fewer GFLOPs than UAV-DETR",
     table: '6', model: EFPNet, against: UAV-DETR, measure: gflops}
  - {text: "EFPNet beats UAV-DETR, the next best on Drone-vs-Bird",
     table: '7', model: EFPNet, against: UAV-DETR, measure: ap50_ultralytics}
  - {text: "EFPNet beats its baseline on DUT Anti-UAV",
     table: '8', dataset: dut, model: EFPNet, against: Baseline, measure: ap50_ultralytics}
  - {text: "EFPNet beats its baseline on UETT4K",
     table: '8', dataset: uett4k, model: EFPNet, against: Baseline, measure: ap50_ultralytics}
