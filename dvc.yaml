# No stage depends on the raw folders or on the installed code directly: `scan` always runs, and lists
# the first in data/listing.parquet and the second in data/code. The split files name each picture by
# its digest, so training depends on them and not on the whole store.
stages:
  scan:
    cmd: siaug scan
    always_changed: true
    outs:
      - data/listing.parquet: {cache: false}
      - data/labels: {cache: false}
      - data/code: {cache: false}

  ingest:
    cmd: siaug ingest
    deps: [data/listing.parquet, data/code/ingest]
    params: [data.size]
    outs:
      - data/store: {persist: true, push: false}

  split:
    cmd: siaug split
    deps: [data/store, data/listing.parquet, data/labels, data/code/split]
    params: [data.sets, labels, split]
    outs:
      - data/splits
      - data/manifest.csv: {push: false}
      - data/contact-sheet.png: {push: false}
      - reports/cohort.json: {cache: false}

  pretrain:
    foreach: ${pretrain.methods}
    do:
      cmd: siaug pretrain ${item}
      deps: [data/splits/pool.parquet, bundles/pretrain/configs, data/code/pretrain]
      params:
        - seed
        - model
        - pretrain.start
        - pretrain.epochs
        - pretrain.batch_size
        - pretrain.optimiser
        - pretrain.learning_rate
        - pretrain.views
        - runtime.precision
        - runtime.deterministic
      outs: ["models/encoders/${item}"]

  probe:
    foreach: ${pretrain.methods}
    do:
      cmd: siaug probe ${item}
      deps:
        - models/encoders/${item}/encoder.pt
        - data/splits/train.parquet
        - data/splits/validation.parquet
        - bundles/probe/configs
        - data/code/probe
      params: [seed, probe, runtime.precision]
      outs: ["models/candidates/probe-${item}"]

  finetune:
    foreach: ${pretrain.methods}
    do:
      cmd: siaug finetune ${item}
      deps:
        - models/candidates/probe-${item}/model.pt
        - data/splits/train.parquet
        - data/splits/validation.parquet
        - bundles/finetune/configs
        - data/code/finetune
      params: &supervised
        - seed
        - model
        - finetune.recipe
        - finetune.epochs
        - finetune.batch_size
        - finetune.learning_rate
        - runtime.precision
        - runtime.deterministic
      outs: ["models/candidates/finetune-${item}"]

  baseline:
    foreach: ${finetune.baselines}
    do:
      cmd: siaug baseline ${item}
      deps: [data/splits/train.parquet, data/splits/validation.parquet, bundles/finetune/configs, data/code/finetune]
      params: *supervised
      outs: ["models/candidates/baseline-${item}"]

  distil:
    cmd: siaug distil
    deps:
      - models/candidates
      - data/splits/pool.parquet
      - data/splits/train.parquet
      - data/splits/validation.parquet
      - bundles/finetune/configs
      - data/code/finetune
    params:
      - seed
      - distil
      - pretrain.methods
      - finetune.baselines
      - finetune.batch_size
      - runtime.precision
      - runtime.deterministic
    outs: [models/distilled]

  evaluate:
    cmd: siaug evaluate
    deps: [models/candidates, models/distilled, data/splits, data/code/evaluate]
    params: [pretrain.methods, finetune.baselines, distil]
    outs: [data/predictions]
    metrics:
      - reports/candidates.json: {cache: false}

  export:
    cmd: siaug export
    deps: [reports/candidates.json, models/candidates, models/distilled, data/splits, bundles/classifier, data/code/export]
    params: [seed, data.size, labels, split, model, pretrain, probe, finetune, distil, export]  # its lineage
    outs: [models/classifier]

  report:
    cmd: siaug report
    deps: [models/classifier, data/predictions, data/splits, reports/cohort.json, reports/candidates.json, data/code/report]
    params: [evaluate]
    outs:
      - reports/report.html: {push: false}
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
