summary: EFPNet's ablation at narrow width on your own data, on a laptop
data: {name: drones, frame: 960x540}
recipe: crops
seeds: 3
ablation:
  base: rtdetr-nano
  factors:
    A: {attention: hcm}
    B: {upsample: dysample}
    C: {neck: psft}
