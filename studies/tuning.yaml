summary: Whether tuning costs accuracy, on the baseline of `quick`
data: {name: dut-960, frame: 960x540}
recipe: crops
seeds: 5
verdicts: {margin: 3}
models:
  - {name: plain fp32, base: rtdetr-nano, recipe: {precision: fp32, execution: plain}}
  - {name: tuned, base: rtdetr-nano}
