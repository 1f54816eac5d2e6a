# No stage depends on the raw folders or on the installed code directly: `scan` always runs, and lists
# the first in data/listing.parquet and the second in data/code. The split files name each picture by
# its digest, so training depends on them and not on the whole store.
vars:
  - workspace_format: 2  # `siaug upgrade` raises it

stages:
  scan:
    cmd: siaug scan
    always_changed: true
    outs:
      - data/listing.parquet: {cache: false}
      - data/labels: {cache: false}
      - data/code: {cache: false}
      - data/encoders.json: {cache: false, persist: true}

  ingest:
    cmd: siaug ingest
    deps: [data/listing.parquet, data/code/ingest]
    params: [data.size]
    outs:
      # What holds pixels or ids is never cached, so that it can be erased. DVC's run cache would
      # still take a copy, but not from a stage with an output that persists.
      - data/store: {cache: false, persist: true}

  split:
    cmd: siaug split
    deps: [data/store/index.parquet, data/listing.parquet, data/labels, data/code/split]
    params: [data.sets, labels, split]
    outs:
      - data/splits
      - data/parts.parquet: {persist: true}
      - data/left-out.png: {cache: false, persist: true}
      - data/manifest.csv: {cache: false, persist: true}
      - data/contact-sheet.png: {cache: false, persist: true}
      - reports/cohort.json: {cache: false}

  # These two stages keep each finished run in models/.checkpoints, and repeat only those that changed.
  pretrain:
    cmd: siaug pretrain
    deps: [data/splits/pool.parquet, data/encoders.json, data/code/pretrain]
    params:
      - seed
      - model.encoder
      - pretrain.methods
      - pretrain.start
      - pretrain.epochs
      - pretrain.batch_size
      - pretrain.optimiser
      - pretrain.learning_rate
      - pretrain.views
      - runtime.precision
      - runtime.deterministic
    outs: [models/encoders]

  train:
    cmd: siaug train
    deps:
      - models/encoders
      - data/splits/pool.parquet
      - data/splits/train.parquet
      - data/splits/validation.parquet
      - data/encoders.json
      - data/code/train
    params: [seed, model.encoder, probe, finetune, selection.folds, runtime.precision, runtime.deterministic]
    outs: [models/candidates]

  distil:
    cmd: siaug distil
    deps:
      - models/candidates
      - data/splits/pool.parquet
      - data/splits/train.parquet
      - data/splits/validation.parquet
      - data/code/finetune
    params:
      - seed
      - distil
      - finetune.batch_size
      - runtime.precision
      - runtime.deterministic
    outs: [models/distilled]

  evaluate:
    cmd: siaug evaluate
    deps: [models/candidates, models/distilled, data/splits, data/code/evaluate]
    params: [selection, distil]
    outs: [data/predictions]
    metrics:
      - reports/candidates.json: {cache: false}

  export:
    cmd: siaug export
    deps: [reports/candidates.json, models/candidates, models/distilled, data/splits, bundles/classifier, data/code/export]
    params: [seed, data.size, labels, split, model, pretrain, probe, finetune, distil, selection, export]  # its lineage
    outs: [models/classifier]

  report:
    cmd: siaug report
    deps: [models/classifier, data/predictions, data/splits, data/manifest.csv, reports/cohort.json, reports/candidates.json, data/code/report]
    params: [evaluate]
    outs:
      - reports/report.html: {cache: false, persist: true}
      - reports/mistakes.csv: {cache: false, persist: true}
      - reports/plots
    metrics:
      - reports/metrics.json: {cache: false}

plots:
  - reports/plots/auroc.csv: {template: bar_horizontal, x: auroc, y: label}
  - reports/plots/roc.csv: {template: scatter, x: false_positive_rate, y: sensitivity}

artifacts:
  classifier:
    path: models/classifier
    type: model
