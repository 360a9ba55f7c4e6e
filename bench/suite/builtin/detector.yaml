summary: Our most accurate drone detector that trains within 30 minutes on two CPU cores
data: {name: drones, frame: 960x540}
recipe:
  base: crops
  epochs: 12
  steps_per_epoch: 420
  batch_size: 32
  learning_rate: 6.0e-3
  hue: 0.1
  mined_frames: 80
seeds: 1
models: [spotter]
