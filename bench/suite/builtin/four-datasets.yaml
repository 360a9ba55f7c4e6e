summary: EFPNet's Table 8, in which it and its baseline are trained and tested on each of four datasets
data:
  - {name: tib, source: https://github.com/kyn0v/TIB-Net}
  - {name: drone-vs-bird, source: https://github.com/wosdetc/challenge, video_frames: 2168}
  - {name: dut, source: https://github.com/wangdongdut/DUT-Anti-UAV}
  - {name: uett4k}
frame: 1920x1080  # every frame is stretched to one input, so each model is timed once for all four
recipe: efpnet-paper
seeds: 3
tables:
  comparison:
    published: {paper: efpnet, table: 8}
    models:
      - {base: rtdetr-r18, data: tib}
      - {base: efpnet, data: tib}
      - {base: rtdetr-r18, data: drone-vs-bird}
      - {base: efpnet, data: drone-vs-bird}
      - {base: rtdetr-r18, data: dut}
      - {base: efpnet, data: dut}
      - {base: rtdetr-r18, data: uett4k}
      - {base: efpnet, data: uett4k}
