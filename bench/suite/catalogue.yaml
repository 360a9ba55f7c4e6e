# What suites can name, readable without torch. Tests hold it equal to mmdet_configs/ and uavdet.slots.

# `rough` is only for planning, until a record says better. For each megapixel of a training batch: the seconds of one
# CPU core in bf16, and the GB of memory. `gpu_step` is the seconds of one step on a GPU.
models:
  rtdetr-r18:
    summary: RT-DETR with ResNet-18, EFPNet's baseline
    rough: &r18 {core_seconds: 1.8, memory_gb: 1.8, gpu_step: 0.06, weights_mb: 81}
  rtdetr-r50:
    summary: RT-DETR with ResNet-50
    rough: {core_seconds: 4.0, memory_gb: 3.5, gpu_step: 0.09, weights_mb: 172}
  efpnet:
    summary: rtdetr-r18 with HCM-Attn, DySample and PSFT-Net
    rough: *r18
  rtdetr-nano:
    summary: A narrow RT-DETR for a laptop
    narrow: true
    rough: &nano {core_seconds: 0.3, memory_gb: 0.6, gpu_step: 0.04, weights_mb: 3}
  efpnet-nano:
    summary: rtdetr-nano with HCM-Attn, DySample and PSFT-Net
    narrow: true
    rough: *nano

slots:
  backbone:
    resnet10: {summary: ResNet-vd with one block a stage, options: {width: 64}}
    resnet18: {summary: ResNet-18-vd, options: {width: 64}}
    resnet50: {summary: ResNet-50-vd, options: {width: 64}}
  attention:
    aifi: {summary: RT-DETR's global attention on the deepest map}
    hilo: {summary: Window attention beside attention to pooled tokens, options: {window: 2}}
    hcm: {summary: "HCM-Attn: window attention beside a ConvMixer block", options: {window: 2, kernel: 7}}
  upsample:
    nearest: {summary: Nearest neighbour}
    dysample: {summary: "DySample: learned sampling points", options: {groups: 4}}
  neck:
    ccff: {summary: RT-DETR's convolutional fusion at stride 8}
    psft: {summary: "PSFT-Net: SPDConv and HSFT", options: {topk: 8, gate: false, lateral_ratio: 0.5}}
  loss:
    varifocal: {summary: "Varifocal, L1 and GIoU"}
