bundle_root: .
dataset_dir: null
output_file: probabilities.csv

# `run` is siaug-score on the ONNX file, so the probabilities, verdicts and refusals are the scorer's own.
run:
  - _target_: siaug_serving.bundle.score_folder
    bundle_root: "@bundle_root"
    dataset_dir: "@dataset_dir"
    output_file: "@output_file"

# The rest is the same network for torch, without the refusals. Export fills in `description`.
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')
description: null
network_def: {_target_: monai_siaug.classifiers.files.untrained_classifier, description: "@description"}
network: {_target_: monai_siaug.classifiers.files.load_classifier, path: $@bundle_root + '/models/model.pt'}
pixel_pipeline: null
files: []
preprocessing:
  _target_: Compose
  transforms:
    - {_target_: monai_siaug.transforms.xray_pipeline, size: $@network.size, pipeline: "@pixel_pipeline"}
    - {_target_: ScaleIntensityRanged, keys: image, a_min: 0, a_max: 255, b_min: 0, b_max: 1}
    - {_target_: SelectItemsd, keys: image}
dataset: {_target_: Dataset, data: "$[{'image': file} for file in @files]", transform: "@preprocessing"}
inferer: {_target_: SimpleInferer}
postprocessing: {_target_: Activationsd, keys: pred, sigmoid: true}
evaluator:
  _target_: SupervisedEvaluator
  device: "@device"
  val_data_loader: {_target_: DataLoader, dataset: "@dataset", batch_size: 16}
  network: $@network.to(@device)
  inferer: "@inferer"
  postprocessing: "@postprocessing"
