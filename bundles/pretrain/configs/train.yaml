bundle_root: bundles/pretrain
dataset_dir: data

# params.yaml replaces these sections. Without it the defaults in monai_siaug/params apply.
seed: 0
model: {}
pretrain: {}
selection: {}
runtime: {}
settings:
  _target_: monai_siaug.params.Training.checked
  sections: {seed: "@seed", model: "@model", pretrain: "@pretrain", selection: "@selection", runtime: "@runtime"}

hardware: {_target_: monai_siaug.training.hardware.prepare_process, runtime: $@settings.runtime}
device: $@hardware.device

method: simsiam
output_dir: $'models/encoders/' + @method

# For MONAI's checks: the encoder with random weights. Its embedding is one channel, of any length.
untrained: {_target_: monai_siaug.training.initial_weights.start_encoder, model: $@settings.model}
network_def: $torch.nn.Sequential(@untrained, torch.nn.Unflatten(1, (1, -1)))
encoder:
  _target_: monai_siaug.training.initial_weights.start_encoder
  model: $@settings.model
  start: $@settings.pretrain.start
  cohort: "@train::dataset"
  zero_init: true
network:
  _target_: monai_siaug.methods.base.method.build_method
  name: "@method"
  encoder: $@encoder.freeze(@settings.model.first.frozen_blocks)
  images: $len(@train::dataset)
  steps: $@train::dataloader.steps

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
    - {_target_: monai_siaug.training.handlers.Alarm, patience: $@network.collapse_patience}
    - _target_: monai_siaug.training.handlers.Progress
  trainer:
    _target_: monai_siaug.training.pretrain.PretrainTrainer
    max_epochs: $@train::dataloader.epochs
    network: "@network"
    recipe:
      _target_: monai_siaug.training.pretrain.pretraining_recipe
      settings: $@settings.pretrain
      method: "@network"
    train_data_loader: "@train::dataloader"
    views:
      _target_: monai_siaug.augment.views.SiameseViews
      views: $@settings.pretrain.views
      local_crops: $@network.local_crops
    inferer: "@train::inferer"
    train_handlers: "@train::handlers"
    folds:
      _target_: monai_siaug.training.folds.Folds.of
      training: {_target_: monai_siaug.splits.cohort.load_cohort, part: train, data: "@dataset_dir"}
      settings: "@settings"
    validation: "@validate::dataset"
    probes: $@settings.pretrain.probes
    hardware: "@hardware"
    output_dir: "@output_dir"

validate:
  dataset: {_target_: monai_siaug.splits.cohort.load_cohort, part: validation, data: "@dataset_dir"}

initialize: [$@device, $torch.manual_seed(@settings.seed)]
run: [$@train::trainer.run()]
