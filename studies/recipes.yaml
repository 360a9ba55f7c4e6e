summary: How soon one narrow model learns under the paper's recipe and under `crops`
note: >-
  dut-960 is a part of DUT Anti-UAV, reduced to 960 px and split by scene.
  This narrow model is no reproduction of the paper's accuracy, and efpnet-paper stops at 10 of its 200 epochs.
data: {name: dut-960, frame: 960x540}
recipe: {base: efpnet-paper, epochs: 10}
seeds: 1
models:
  - {name: efpnet-paper, base: rtdetr-nano}
  - {name: crops, base: rtdetr-nano, recipe: {base: crops, validate_every: 2}}
