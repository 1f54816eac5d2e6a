bundle_root: bundles/pretrain
dataset_dir: data

# params.yaml replaces these sections. Without it the defaults in monai_siaug/params.py apply.
seed: 0
model: {}
pretrain: {}
runtime: {}
settings:
  _target_: monai_siaug.params.Training.checked
  sections: {seed: "@seed", model: "@model", pretrain: "@pretrain", runtime: "@runtime"}

hardware: {_target_: monai_siaug.training.hardware.Hardware, runtime: $@settings.runtime}
device: $@hardware.device

method: simsiam
output_dir: $'models/encoders/' + @method

network_def:
  _target_: monai_siaug.encoders.encoder.Encoder
  name: $@settings.model.encoder
  zero_init: true
encoder:
  _target_: monai_siaug.training.initial_weights.start_encoder
  encoder: "@network_def"
  start: $@settings.pretrain.start
  cohort: "@train::dataset"
  imagenet_weights: $@settings.model.imagenet_weights

# An overlay replaces these, and `method` above.
network: {_target_: monai_siaug.methods.simsiam.SimSiam, encoder: "@encoder"}
published_recipe:
  _target_: monai_siaug.training.optimisation.Recipe
  algorithm: sgd
  learning_rate: 0.05
  weight_decay: 0.0001
  per_256_images: true
  constant_for: predictor
adamw_rate: 0.0003
local_crops: 0
collapse_patience: 0.02  # as a share of the run

train:
  dataset: {_target_: monai_siaug.splits.cohort.load_cohort, part: pool, data: "@dataset_dir"}
  dataloader:
    _target_: monai_siaug.training.batches.Batches
    cohort: "@train::dataset"
    batch_size: $@settings.pretrain.batch_size
    epochs: $@settings.pretrain.epochs
    seed: $@settings.seed
    hardware: "@hardware"
  inferer: {_target_: SimpleInferer}
  handlers:
    - {_target_: monai_siaug.training.handlers.Alarm, patience: "@collapse_patience"}
    - _target_: monai_siaug.training.handlers.Progress
  trainer:
    _target_: monai_siaug.training.pretrain.PretrainTrainer
    max_epochs: $@train::dataloader.epochs
    network: "@network"
    recipe:
      _target_: monai_siaug.training.pretrain.pretraining_recipe
      settings: $@settings.pretrain
      published: "@published_recipe"
      adamw_rate: "@adamw_rate"
    train_data_loader: "@train::dataloader"
    views:
      _target_: monai_siaug.augment.views.SiameseViews
      views: $@settings.pretrain.views
      local_crops: "@local_crops"
    inferer: "@train::inferer"
    train_handlers: "@train::handlers"
    labelled: {_target_: monai_siaug.splits.cohort.load_cohort, part: train, data: "@dataset_dir"}
    validation: "@validate::dataset"
    probes: $@settings.pretrain.probes
    hardware: "@hardware"
    output_dir: "@output_dir"

validate:
  dataset: {_target_: monai_siaug.splits.cohort.load_cohort, part: validation, data: "@dataset_dir"}

initialize: [$@device, $torch.manual_seed(@settings.seed)]
run: [$@train::trainer.run()]
