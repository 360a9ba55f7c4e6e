summary: EFPNet's ablation (its Table 4) on the TIB dataset, at full size
data:
  name: tib
  source: https://github.com/kyn0v/TIB-Net
  frame: 1920x1080
recipe: efpnet-paper
seeds: 3
ablation:
  base: rtdetr-r18
  factors:
    A: {attention: hcm}
    B: {upsample: dysample}
    C: {neck: psft}
