method: dino
network:
  _target_: monai_siaug.methods.dino.DINO
  encoder: "@encoder"
  images: $len(@train::dataset)
  steps: $@train::dataloader.steps
published_recipe:
  _target_: monai_siaug.training.optimisation.Recipe
  algorithm: sgd
  learning_rate: 0.03
  weight_decay: 0.0001
  warm_up: 0.1
  per_256_images: true
adamw_rate: 0.001
