# The only configuration. docs/configuration.md in monai-siaug explains every key.
seed: 0

data:
  size: 64  # side of the stored pictures
  phantoms: 700  # patients to draw into data/phantoms; 0 with your own data
  sets:
    site_a:
      role: train
      images: data/phantoms/site_a/images
      labels: data/phantoms/site_a/labels.csv
    site_b:
      role: external
      images: data/phantoms/site_b/images
      labels: data/phantoms/site_b/labels.csv

labels:
  learn: []  # empty for every label of the training set
  uncertain: one  # one, zero or ignore
  rename: {}
  findings: []  # names of your own findings, if a table has some that we do not know
  columns: {}  # a column's role, where its name does not show it, such as {Exam: accession_number}
  values: {}  # what a cell means, such as {probable: 1}
  blank: null  # unknown, negative or negative_if_read; null lets the table decide, or stops
  disagreement: null  # majority, any, unknown or last
  dates: null  # day_first, month_first or year_first
  sheet: null  # of a workbook with several tables
  max_unmatched: 0.05  # the share of rows that may match no image
  vocabulary: null  # a YAML file with your own findings or language, for report text

split:
  seed: 0
  validation: 0.15
  test: 0.2
  reserve: null  # share of unlabelled patients to hold out; null for a smaller one in a larger archive
  label_fraction: 1.0

model:
  encoder: resnet18  # resnet50, timm:NAME, hf:OWNER/NAME, a folder, an encoder.pt, or a list of those
  imagenet_weights: null  # a safetensors file, instead of the download

pretrain:
  methods: [simsiam]  # simsiam, simclr, moco, dino, dino_local; [] for no pretraining
  start: random  # or imagenet, which means the encoder's published weights
  epochs: 4
  batch_size: 64  # over all GPUs
  optimiser: adamw  # or published, the method's own
  learning_rate: null  # null for the optimiser's own
  views:
    augmentations: [crop, distort]
    branches: both  # or one
    crop_area: [0.3, 0.9]
    distortion: 0.7
    size: 32  # null for data.size
  probes: 2  # looks at validation during the run

probe:
  recipe: l2  # or paper
  epochs: 90  # for the paper's recipe
  frozen: false  # a candidate from each encoder's published weights, with no training

finetune:
  recipe: adamw  # or paper
  epochs: 12  # or auto, or short
  batch_size: 32
  learning_rate: 0.001
  baselines: [scratch]  # scratch, imagenet

distil:
  epochs: 0  # over the pool; 0 for no distilled candidate

selection:
  ensemble: false  # whether the best candidates may ship together
  folds: 0  # of cross-validation; auto for 3 where labels are few

evaluate:
  resamples: 1000

export:
  target_sensitivity: null  # null for Youden's threshold
  target_specificity: null  # either target may also be a map, such as {Pneumothorax: 0.95}
  int8: false

gate:
  min_auroc: 0.7
  max_parity_error: 0.001
  margin: 0.03  # a new model must be shown to lose less macro AUROC than this
  finding_margin: 0.1

studies:
  augmentations: [crop, distort, rotate, cutout, blur, noise, sobel]
  crop_areas: [[0.2, 0.5], [0.4, 0.6], [0.5, 1.0], [0.8, 1.0], [0.2, 1.0], [0.3, 0.9]]
  distortions: [0.2, 0.4, 0.7]
  third: [rotate, cutout, blur, noise, sobel, thin_plate, motion_blur, jigsaw, plasma]
  transfer_pairs: [[rotate, distort], [crop, noise]]
  label_shares: [0.01, 0.1, 0.125, 0.25, 0.5, 1.0]
  methods: [simsiam, simclr, moco, dino, dino_local]
  baselines: [scratch]
  site_epochs: {}  # an external set's own finetune.epochs

runtime:
  processes: auto  # one per GPU
  precision: auto  # bf16 or float32
  compile: auto  # true or false
  deterministic: false
  pixels: auto  # resident or stream
  checkpoint_seconds: 120
  loggers: [dvclive]  # dvclive, tensorboard
