# The networks that ship with the package: from scratch, and then two of them on further scenes.
# docs/model-card.md names the textures that they saw.
shipped:
  color: {scenes: 2000, steps: 9000, batch: 8, weight_decay: 0.04, check_steps: 500}
  segmentation: {scenes: 2000, steps: 46000, batch: 16, weight_decay: 0.04, check_steps: 500}
  stereo: {scenes: 500, steps: 16000, batch: 12, weight_decay: 0.05, check_steps: 500}
refined:
  segmentation:
    {start: shipped, seed: 2, first_scene: 3300, scenes: 1300, steps: 25000, batch: 10,
     learning_rate: 0.002, decay_share: 0.9, weight_decay: 0.04, check_steps: 1000}
  stereo:
    {start: shipped, start_share: 0.4, seed: 2, first_scene: 3300, scenes: 240, steps: 7000,
     batch: 12, learning_rate: 0.0012, decay_share: 0.9, weight_decay: 0.05, check_steps: 500}

# From the shipped weights to your mine. Simulated roofs in each batch keep what a data set cannot
# teach: the kinds of steel, and that noise, dust and flicker are not rock.
new-mine:
  color:
    {start: shipped, steps: 1500, batch: 8, learning_rate: 0.002, weight_decay: 0.04,
     check_steps: 150, patience: 6, scenes: 100, simulated_share: 0.125}
  segmentation:
    {start: shipped, steps: 1500, batch: 16, learning_rate: 0.002, weight_decay: 0.04,
     check_steps: 150, patience: 6, scenes: 60, simulated_share: 0.25}
  stereo:
    {start: shipped, steps: 1000, batch: 12, learning_rate: 0.001, weight_decay: 0.05,
     check_steps: 100, patience: 6, scenes: 20, simulated_share: 0.17}

# The two papers' settings. What they leave unsaid takes the classic U-Net's and Adam's defaults.
published-batch-4:
  color: {network: classic, optimiser: adam, batch: 4, learning_rate: 0.001, decay_share: 0, patience: 3}
  segmentation: {network: classic, optimiser: adam, batch: 4, learning_rate: 0.001, decay_share: 0, patience: 3}
  joint: {network: classic, optimiser: adam, batch: 4, learning_rate: 0.001, decay_share: 0, patience: 3}
published-batch-16:
  color: {network: classic, optimiser: adam, batch: 16, learning_rate: 0.0001, decay_share: 0, patience: 3}
  segmentation: {network: classic, optimiser: adam, batch: 16, learning_rate: 0.0001, decay_share: 0, patience: 3}
  joint: {network: classic, optimiser: adam, batch: 16, learning_rate: 0.0001, decay_share: 0, patience: 3}
