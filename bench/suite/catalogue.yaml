# What suites can name, readable without torch. Tests hold it equal to mmdet_configs/ and uavdet.slots.

# `rough` is only for planning, until a record says better. For each megapixel of a training batch: the seconds of one
# CPU core in bf16, and the GB of memory. `gpu_step` is the seconds of one step on a GPU.
models:
  efpnet:
    summary: rtdetr-r18 with HCM-Attn, DySample and PSFT-Net
    rough: {core_seconds: 2.7, memory_gb: 1.9, gpu_step: 0.06, weights_mb: 79}
  csce-detr:
    summary: rtdetr-r50 with CSCE, AGFF and the IoU-adaptive loss
    rough: {core_seconds: 9.1, memory_gb: 3.9, gpu_step: 0.12, weights_mb: 173}
  rtdetr-r18:
    summary: RT-DETR with ResNet-18, EFPNet's baseline
    rough: {core_seconds: 1.8, memory_gb: 1.8, gpu_step: 0.06, weights_mb: 81}
  rtdetr-r34:
    summary: RT-DETR with ResNet-34
    rough: {core_seconds: 2.8, memory_gb: 2.2, gpu_step: 0.07, weights_mb: 125}
  rtdetr-r50:
    summary: RT-DETR with ResNet-50, the baseline of csce-detr
    rough: {core_seconds: 4.0, memory_gb: 3.5, gpu_step: 0.09, weights_mb: 172}
  rtdetr-hgnetv2:
    summary: RT-DETR with HGNetv2-L
    rough: {core_seconds: 3.5, memory_gb: 3.1, gpu_step: 0.09, weights_mb: 131}
  rtdetr-fasternet:
    summary: RT-DETR with FasterNet-T0
    rough: {core_seconds: 1.3, memory_gb: 1.3, gpu_step: 0.06, weights_mb: 44}
  rtdetr-efficientvit:
    summary: RT-DETR with EfficientViT-M0
    rough: {core_seconds: 1.4, memory_gb: 1.5, gpu_step: 0.08, weights_mb: 44}
  uav-detr:
    summary: UAV-DETR with ResNet-18
    rough: {core_seconds: 3.8, memory_gb: 2.5, gpu_step: 0.08, weights_mb: 86}
  yolov5m:
    summary: YOLOv5m with the anchor-free head
    rough: {core_seconds: 1.3, memory_gb: 1.8, gpu_step: 0.05, weights_mb: 100}
  yolov7:
    summary: YOLOv7
    rough: {core_seconds: 2.7, memory_gb: 3.0, gpu_step: 0.06, weights_mb: 149}
  yolov8n:
    summary: YOLOv8n
    rough: {core_seconds: 0.3, memory_gb: 0.5, gpu_step: 0.04, weights_mb: 12}
  yolov8s:
    summary: YOLOv8s
    rough: {core_seconds: 0.8, memory_gb: 1.0, gpu_step: 0.04, weights_mb: 45}
  yolov8m:
    summary: YOLOv8m
    rough: {core_seconds: 1.4, memory_gb: 1.9, gpu_step: 0.05, weights_mb: 103}
  yolov8l:
    summary: YOLOv8l
    rough: {core_seconds: 3.6, memory_gb: 2.9, gpu_step: 0.06, weights_mb: 175}
  yolo11n:
    summary: YOLO11n
    rough: {core_seconds: 0.3, memory_gb: 0.6, gpu_step: 0.04, weights_mb: 10}
  yolo11m:
    summary: YOLO11m
    rough: {core_seconds: 1.5, memory_gb: 2.1, gpu_step: 0.05, weights_mb: 80}
  faster-rcnn:
    summary: MMDetection's Faster R-CNN with ResNet-50 and FPN
    stock: true
    rough: {core_seconds: 6.5, memory_gb: 3.2, gpu_step: 0.15, weights_mb: 165}
  ssd:
    summary: MMDetection's SSD with VGG-16
    stock: true
    rough: {core_seconds: 4.0, memory_gb: 2.3, gpu_step: 0.1, weights_mb: 95}
  deformable-detr:
    summary: MMDetection's Deformable DETR with ResNet-50
    stock: true
    rough: {core_seconds: 14.6, memory_gb: 10.7, gpu_step: 0.3, weights_mb: 160}
  dino:
    summary: MMDetection's DINO with ResNet-50 and four scales
    stock: true
    min_input: 224  # as many tokens as its 900 queries
    rough: {core_seconds: 23.0, memory_gb: 11.9, gpu_step: 0.4, weights_mb: 190}
  spotter:
    summary: Our small convolutional detector for tiles, the most accurate for a minute of training
    rough: {core_seconds: 0.25, memory_gb: 0.5, gpu_step: 0.02, weights_mb: 3}
  rtdetr-nano:
    summary: A narrow RT-DETR for a laptop
    narrow: true
    rough: &nano {core_seconds: 0.3, memory_gb: 0.6, gpu_step: 0.04, weights_mb: 3}
  efpnet-nano:
    summary: rtdetr-nano with HCM-Attn, DySample and PSFT-Net
    narrow: true
    rough: *nano
  csce-detr-nano:
    summary: rtdetr-nano with CSCE, AGFF and the IoU-adaptive loss
    narrow: true
    rough: *nano

unknown_model: {core_seconds: 4.0, memory_gb: 3.5, gpu_step: 0.15, weights_mb: 170}

contracts:
  backbone:
    takes: [images]
    returns: a list of four maps, at strides 4, 8, 16 and 32, from RGB images in 0..1
  attention:
    given: [channels, heads]
    takes: [x]
    returns: a map like x, the deepest one. It is added to x
  context:
    given: [channels, heads]
    takes: [maps]
    returns: a map like the first of the three, which are at strides 8, 16 and 32
  gate:
    given: [channels]
    takes: [shallow, deep]
    returns: a map like shallow, which is at stride 8, from deep at 32
  upsample:
    given: [channels]
    takes: [x]
    returns: x at twice the height and width
  neck:
    given: [in_channels, channels, heads]
    takes: [maps, lateral]
    returns: a map like lateral, from the backbone's four maps and the deeper features brought up to stride 8
  downsample:
    given: [channels]
    takes: [x]
    returns: x at half the height and width
  align:
    given: [channels]
    takes: [fine, deep]
    returns: a map like fine, the output at stride 8, from deep at 32
  loss:
    takes: [outputs, truth]
    returns: >-
      (3, sets, B, queries), each query's class, L1 and overlap terms. For a new IoU, subclass
      uavdet.rtdetr.loss.VarifocalLoss and override overlap(predicted, true, giou)

slots:
  backbone:
    resnet10: {summary: ResNet-vd with one block a stage, options: {width: 64}}
    resnet18: {summary: ResNet-18-vd, options: {width: 64}}
    resnet34: {summary: ResNet-34-vd, options: {width: 64}}
    resnet50: {summary: ResNet-50-vd, options: {width: 64}}
    hgnetv2: {summary: HGNetv2-L}
    fasternet: {summary: FasterNet-T0}
    efficientvit: {summary: EfficientViT-M0}
    timm: {summary: "One of timm's, also written timm/NAME", options: {name: resnet18, pretrained: true}}
  attention:
    aifi: {summary: RT-DETR's global attention on the deepest map}
    hilo: {summary: Window attention beside attention to pooled tokens, options: {window: 2}}
    hcm: {summary: "HCM-Attn: window attention beside a ConvMixer block", options: {window: 2, kernel: 7}}
  context:
    none: {summary: Nothing, implied: true}
    csce: {summary: "CSCE: the stride-8 map attends to all three scales"}
  gate:
    none: {summary: Nothing, implied: true}
    agff: {summary: "AGFF: the deepest map joins the stride-8 one through a gate", options: {hidden: 128}}
  upsample:
    nearest: {summary: Nearest neighbour}
    dysample: {summary: "DySample: learned sampling points", options: {groups: 4}}
  neck:
    ccff: {summary: RT-DETR's convolutional fusion at stride 8}
    psft:
      summary: "PSFT-Net: SPDConv and HSFT"
      options: {topk: 8, gate: false, lateral_ratio: 0.5}
      from_zero: {topk: 4096}
    msff: {summary: "UAV-DETR's multi-scale fusion with frequency enhancement"}
  downsample:
    conv: {summary: A strided 3x3 convolution, implied: true}
    fd: {summary: "UAV-DETR's frequency-focused downsampling"}
  align:
    none: {summary: Nothing, implied: true}
    sac: {summary: "UAV-DETR's semantic alignment of the finest output with the deepest"}
  loss:
    varifocal: {summary: "Varifocal, L1 and GIoU"}
    iou-adaptive:
      summary: The same, with the class and GIoU terms of each match weighted by its IoU
      options: {floor: 0.0, literal: false}
      from_zero: {floor: 1}
    inner-siou: {summary: "Varifocal, L1 and Inner-SIoU", options: {ratio: 1.25}}
