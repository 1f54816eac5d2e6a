# The paper's studies: `dvc repro studies/dvc.yaml`, or one with `dvc repro studies/dvc.yaml:study@grid`.
# Their cells come from the lists under `studies` in params.yaml, and are shared through models/studies.
stages:
  study:
    foreach: [baselines, methods, efficiency, transfer, grid, sweep]
    do:
      wdir: ..
      cmd: siaug study ${item}
      deps:
        - data/splits
        - data/encoders.json
        - data/code/study
      params: [seed, model, pretrain, probe, finetune, studies, evaluate, runtime.precision, runtime.deterministic]
      outs:
        - reports/studies/${item}.csv: {cache: false}
