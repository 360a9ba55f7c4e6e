summary: EFPNet's ablation at narrow width on generated scenes, in a few minutes
data:
  generate: {train: 480, val: 48, test: 96}
  frame: 256x160
recipe:
  base: crops
  input_size: 64
  tile_overlap: 16
  epochs: 4
  steps_per_epoch: 150
seeds: 1
ablation:
  base: rtdetr-nano
  factors:
    A: {attention: hcm}
    B: {upsample: dysample}
    C: {neck: psft}
