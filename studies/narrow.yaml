summary: Both papers' ablations and a comparison, with narrow models and three seeds
note: >-
  dut-960 is a part of DUT Anti-UAV, reduced to 960 px and split by scene.
  These narrow, briefly trained models are no reproduction of either paper's accuracy.
data: {name: dut-960, frame: 960x540}
recipe: {base: crops, epochs: 5, tile_overlap: 24}
seeds: 3
tables:
  efpnet:
    ablation:
      base: rtdetr-nano
      factors:
        A: {attention: hcm}
        B: {upsample: dysample}
        C: {neck: psft}
  csce:
    ablation:
      base: rtdetr-nano
      factors:
        CSCE: {context: csce}
        AGFF: {gate: agff}
        Loss: {loss: iou-adaptive}
  comparison:
    models: [rtdetr-nano, efpnet-nano, csce-detr-nano, yolov8n]
