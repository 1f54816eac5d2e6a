method: moco
network:
  _target_: monai_siaug.methods.moco.MoCo
  encoder: "@encoder"
  images: $len(@train::dataset)
  steps: $@train::dataloader.steps
published_recipe:
  _target_: monai_siaug.training.optimisation.Recipe
  algorithm: sgd
  learning_rate: 0.03
  weight_decay: 0.0001
  per_256_images: true
adamw_rate: 0.001
# With no batch norm in its head, MoCo starts from random weights on a plateau of equal embeddings.
collapse_patience: 0.5
