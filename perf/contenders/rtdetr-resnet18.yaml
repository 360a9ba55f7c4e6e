# RT-DETR-R18 from Ultralytics' own layers, since it ships none. It has no block with a projected shortcut, so those
# four small convolutions are left out, in its favour.
nc: 1
backbone:
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [32, 3]]
  - [-1, 1, Conv, [64, 3]]
  - [-1, 1, nn.MaxPool2d, [3, 2, 1]]
  - [-1, 2, Bottleneck, [64, true, 1, [3, 3], 1.0]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 1, Conv, [128, 3]]
  - [-1, 1, Bottleneck, [128, true, 1, [3, 3], 1.0]]  # 7: stride 8
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 1, Conv, [256, 3]]
  - [-1, 1, Bottleneck, [256, true, 1, [3, 3], 1.0]]  # 10: stride 16
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 1, Conv, [512, 3]]
  - [-1, 1, Bottleneck, [512, true, 1, [3, 3], 1.0]]
head:
  - [-1, 1, Conv, [256, 1, 1, null, 1, 1, false]]
  - [-1, 1, AIFI, [1024, 8]]
  - [-1, 1, Conv, [256, 1]]  # 16
  - [-1, 1, nn.Upsample, [null, 2, nearest]]
  - [10, 1, Conv, [256, 1, 1, null, 1, 1, false]]
  - [[-2, -1], 1, Concat, [1]]
  - [-1, 3, RepC3, [256, 0.5]]
  - [-1, 1, Conv, [256, 1]]  # 21
  - [-1, 1, nn.Upsample, [null, 2, nearest]]
  - [7, 1, Conv, [256, 1, 1, null, 1, 1, false]]
  - [[-2, -1], 1, Concat, [1]]
  - [-1, 3, RepC3, [256, 0.5]]  # 25
  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 21], 1, Concat, [1]]
  - [-1, 3, RepC3, [256, 0.5]]  # 28
  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 16], 1, Concat, [1]]
  - [-1, 3, RepC3, [256, 0.5]]  # 31
  - [[25, 28, 31], 1, RTDETRDecoder, [nc, 256, 300, 4, 8, 3]]
