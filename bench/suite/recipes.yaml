efpnet-paper:
  summary: EFPNet's training, on whole frames stretched to 640 px
  input_size: 640
  epochs: 200
  batch_size: 8
  learning_rate: 1.0e-4
  schedule: constant
  weight_decay: 1.0e-4
  clip_norm: 0.1
  warmup_steps: 2000
  warmup_bias_rate: 0.1
  ema_share: 0.3
  zoom: 0.5
  shift: 0.1
  hue: 0.015
  saturation: 0.7
  brightness: 0.4

csce-paper:
  summary: The CSCE paper's training, with the schedule and augmentation of efpnet-paper where it is silent
  input_size: 640
  epochs: 300
  batch_size: 16
  learning_rate: 1.0e-3
  schedule: constant
  weight_decay: 1.0e-4
  clip_norm: 0.1
  warmup_steps: 2000
  ema_share: 0.3
  zoom: 0.5
  shift: 0.1
  hue: 0.015
  saturation: 0.7
  brightness: 0.4

crops:
  summary: Small crops at native resolution, some empty or of its own false alarms; predicts by tiles at a few scales
  input_size: 128
  tiled: true
  tile_overlap: 32
  scale_step: 0.4
  epochs: 15
  steps_per_epoch: 200
  validate_every: 12
  batch_size: 16
  optimiser: muon
  learning_rate: 3.0e-3
  schedule: cosine
  weight_decay: 0.05
  clip_norm: 0.1
  warmup_steps: 200
  ema_share: 0.05
  zoom: 0.4
  hue: 0.3
  saturation: 0.7
  brightness: 0.4
  mosaic: 0.75
  empty_share: 0.6
  mined_frames: 30
