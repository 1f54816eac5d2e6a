# Each preset is the defaults of params.py with these changes. The demo preset is params.yaml as it ships.
cpu:
  data: {size: 128}
  pretrain: {methods: [simsiam, simclr], epochs: 10, batch_size: 128, optimiser: adamw, views: {size: 64}, probes: 2}
  finetune: {epochs: short, learning_rate: 0.001, baselines: [imagenet]}
  distil: {epochs: 3}

gpu:
  data: {size: 224}
  model: {encoder: resnet50}
  pretrain: {methods: [simsiam, simclr], epochs: 60, optimiser: adamw, views: {size: 96}, probes: 3}
  finetune: {baselines: [imagenet]}
  distil: {epochs: 6}

paper:
  data: {size: 224}
  labels:
    learn: [Atelectasis, Cardiomegaly, Edema, Fracture, Pleural Effusion, Pneumonia, Pneumothorax, No Finding]
  model: {encoder: resnet50}
  pretrain: {start: random, epochs: 100, batch_size: 256, optimiser: published}
  probe: {recipe: paper, epochs: 90}
  finetune: {recipe: paper, epochs: 90, batch_size: 256}
  runtime: {precision: float32}
