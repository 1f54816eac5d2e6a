method: simclr
network: {_target_: monai_siaug.methods.simclr.SimCLR, encoder: "@encoder"}
published_recipe:
  _target_: monai_siaug.training.optimisation.Recipe
  algorithm: lars
  learning_rate: 0.3
  weight_decay: 0.000001
  warm_up: 0.1
  per_256_images: true
adamw_rate: 0.001
