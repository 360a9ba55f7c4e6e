# What CI trains for `bench check`: two small models on generated scenes.
data:
  generate: {train: 240, val: 24, test: 96}
  frame: 160x96
recipe: {base: crops, input_size: 64, tile_overlap: 16, epochs: 2, steps_per_epoch: 125}
seeds: 2
models: [rtdetr-nano, efpnet-nano]
