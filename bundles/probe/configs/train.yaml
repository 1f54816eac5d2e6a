bundle_root: bundles/probe
dataset_dir: data

# params.yaml replaces these sections. Without it the defaults in monai_siaug/params apply.
seed: 0
model: {}
probe: {}
selection: {}
runtime: {}
settings:
  _target_: monai_siaug.params.Training.checked
  sections: {seed: "@seed", model: "@model", probe: "@probe", selection: "@selection", runtime: "@runtime"}

hardware: {_target_: monai_siaug.training.hardware.prepare_process, runtime: $@settings.runtime}
device: $@hardware.device

start: models/encoders/simsiam/encoder.pt  # or random, or imagenet
output_dir: models/candidates/probe-simsiam
frozen: false  # true for a head on several depths and regions, which the pool steadies
site: null  # an external set to train on instead
label_share: 1.0
labelled: {_target_: monai_siaug.splits.cohort.load_cohort, part: train, site: "@site", data: "@dataset_dir"}
folds: {_target_: monai_siaug.training.folds.Folds.of, training: $@labelled.fraction(@label_share), settings: "@settings"}
pool: {_target_: monai_siaug.splits.cohort.load_cohort, _disabled_: $not @frozen, part: pool, data: "@dataset_dir"}

# For MONAI's checks: the encoder with random weights. Its embedding is one channel, of any length.
untrained: {_target_: monai_siaug.training.initial_weights.start_encoder, model: $@settings.model}
network_def: $torch.nn.Sequential(@untrained, torch.nn.Unflatten(1, (1, -1)))
network:
  _target_: monai_siaug.training.initial_weights.start_classifier
  model: $@settings.model
  start: "@start"
  cohort: "@train::dataset"
  zero_init: true  # so that `random` is where pretraining starts
  frozen: "@frozen"

train:
  dataset: $@folds.training
  inferer: {_target_: SimpleInferer}
  trainer:
    _target_: monai_siaug.training.probe.ProbeTrainer
    max_epochs: {_target_: monai_siaug.training.probe.rounds, settings: $@settings.probe}
    network: "@network"
    folds: "@folds"
    validation: "@validate::dataset"
    settings: $@settings.probe
    seed: $@settings.seed
    inferer: "@train::inferer"
    hardware: "@hardware"
    output_dir: "@output_dir"
    pool: "@pool"

validate:
  dataset: {_target_: monai_siaug.splits.cohort.load_cohort, part: validation, site: "@site", data: "@dataset_dir"}

initialize: [$@device, $torch.manual_seed(@settings.seed)]
run: [$@train::trainer.run()]
