bundle_root: bundles/finetune
dataset_dir: data

# params.yaml replaces these sections. Without it the defaults in monai_siaug/params apply.
seed: 0
model: {}
finetune: {}
selection: {}
runtime: {}
settings:
  _target_: monai_siaug.params.Training.checked
  sections: {seed: "@seed", model: "@model", finetune: "@finetune", selection: "@selection", runtime: "@runtime"}

hardware: {_target_: monai_siaug.training.hardware.prepare_process, runtime: $@settings.runtime}
device: $@hardware.device

start: models/candidates/probe-simsiam/model.pt  # or, for a baseline, scratch or imagenet
output_dir: models/candidates/finetune-simsiam
site: null  # an external set to train on instead
label_share: 1.0
labelled: {_target_: monai_siaug.splits.cohort.load_cohort, part: train, site: "@site", data: "@dataset_dir"}
folds: {_target_: monai_siaug.training.folds.Folds.of, training: $@labelled.fraction(@label_share), settings: "@settings"}
fold: null  # one to leave out

# For MONAI's checks: the encoder with random weights. Its embedding is one channel, of any length.
untrained: {_target_: monai_siaug.training.initial_weights.start_encoder, model: $@settings.model}
network_def: $torch.nn.Sequential(@untrained, torch.nn.Unflatten(1, (1, -1)))
network:
  _target_: monai_siaug.training.initial_weights.start_classifier
  model: $@settings.model
  start: "@start"
  cohort: "@train::dataset"
  zero_init: $@settings.finetune.as_in_paper
  keep_head: $@settings.finetune.as_in_paper

train:
  dataset: $@folds.without(@fold)
  dataloader:
    _target_: monai_siaug.training.batches.Batches
    cohort: "@train::dataset"
    batch_size: $@settings.finetuning.batch_size
    epochs:
      _target_: monai_siaug.training.finetune.finetuning_epochs
      settings: $@settings.finetuning
      images: $len(@train::dataset)
    seed: $@settings.seed
    hardware: "@hardware"
  inferer: {_target_: SimpleInferer}
  handlers:
    - _target_: monai_siaug.training.handlers.Alarm
    - _target_: monai_siaug.training.handlers.Progress
  trainer:
    _target_: monai_siaug.training.finetune.FinetuneTrainer
    max_epochs: $@train::dataloader.epochs
    network:
      _target_: monai_siaug.training.finetune.Supervised
      classifier: "@network"
      settings: $@settings.finetuning
      start: "@start"
      cohort: "@train::dataset"
    recipe:
      _target_: monai_siaug.training.finetune.finetuning_recipe
      settings: $@settings.finetuning
      start: "@start"
      encoder: $@network.encoder
    train_data_loader: "@train::dataloader"
    views:
      _target_: monai_siaug.training.finetune.finetuning_views
      settings: $@settings.finetuning
      start: "@start"
      encoder: $@network.encoder
    inferer: "@train::inferer"
    train_handlers: "@train::handlers"
    validation: "@validate::dataset"
    folds: "@folds"
    hardware: "@hardware"
    output_dir: "@output_dir"

validate:
  dataset: {_target_: monai_siaug.splits.cohort.load_cohort, part: validation, site: "@site", data: "@dataset_dir"}

initialize: [$@device, $torch.manual_seed(@settings.seed)]
run: [$@train::trainer.run()]
