# Over train.yaml: distil the fine-tuned candidates into one network, on the whole pool.
pretrain: {}
distil: {}
settings::sections::pretrain: "@pretrain"
settings::sections::distil: "@distil"
output_dir: models/distilled

train::dataset: {_target_: monai_siaug.splits.cohort.load_cohort, part: pool, data: "@dataset_dir"}
train::dataloader::epochs: $@settings.distil.epochs
train::trainer::network:
  _target_: monai_siaug.training.distil.start_student
  candidates: $@settings.teachers()
  labelled: "@labelled"
  validation: "@validate::dataset"
  hardware: "@hardware"
train::trainer::recipe: {_target_: monai_siaug.training.distil.distilling_recipe, student: "@train::trainer::network"}
train::trainer::views: {_target_: monai_siaug.augment.views.LabelledViews, as_in_paper: false, mixing: 0.5}
