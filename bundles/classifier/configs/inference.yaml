bundle_root: .
dataset_dir: null
output_file: probabilities.csv
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')

network_def:
  _target_: monai_siaug.classifiers.files.load_classifier
  path: $@bundle_root + '/models/model.pt'
network: $@network_def.to(@device)

preprocessing:
  _target_: monai_siaug.export.inference.pictures_only
  size: $@network_def.size
dataset:
  _target_: Dataset
  data:
    _target_: monai_siaug.export.inference.frontal_xrays
    folder: "@dataset_dir"
  transform: "@preprocessing"
dataloader:
  _target_: DataLoader
  dataset: "@dataset"
  batch_size: 16

inferer:
  _target_: SimpleInferer
handlers:
  - _target_: monai_siaug.export.inference.ProbabilityWriter
    file: "@output_file"
    labels: $@network_def.labels
evaluator:
  _target_: SupervisedEvaluator
  device: "@device"
  val_data_loader: "@dataloader"
  network: "@network"
  inferer: "@inferer"
  prepare_batch:
    _target_: monai_siaug.export.inference.scaled_images
    _mode_: callable
  val_handlers: "@handlers"
  decollate: false

run:
  - _target_: monai_siaug.export.inference.run
    evaluator: "@evaluator"
