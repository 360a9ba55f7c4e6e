summary: The most accurate drone detector that we can train in 30 minutes on two CPU cores
data: {name: drones, frame: 960x540}
recipe:
  base: crops
  epochs: 30
  steps_per_epoch: 420
  validate_every: 30
  batch_size: 32
  learning_rate: 6.0e-3
  hue: 0.1
  mined_frames: 80
seeds: 1
models: [spotter]
