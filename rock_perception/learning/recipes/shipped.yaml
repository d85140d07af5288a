# The networks that ship with the package. docs/networks.md names the textures that they saw.
version: 1
seed: 0
scenes: 2000
stereo_scenes: 500
validation_scenes: 50
segmentation: {steps: 46000, batch: 16, learning_rate: 0.004, weight_decay: 0.04}
stereo: {steps: 16000, batch: 12, learning_rate: 0.004, weight_decay: 0.05}
