# Each preset is the defaults of monai_siaug/params with these changes. The demo preset is params.yaml as it ships.
cpu:
  data: {size: 128}
  model:
    encoder:
      - {name: resnet18, candidates: [baseline]}
      - {name: "timm:convnext_tiny.fb_in22k", candidates: [frozen], size: 160, blocks: 9}
      - {name: "timm:convnext_tiny.fb_in22k", candidates: [finetune], blocks: 11, frozen_blocks: 3, epochs: brief, batch_size: 32}
      - {name: "timm:vit_small_patch14_dinov2.lvd142m", candidates: [frozen, baseline], size: 140, blocks: 9, frozen_blocks: 3, epochs: brief, batch_size: 32}
  pretrain: {epochs: 1, batch_size: 64, optimiser: adamw, views: {size: 64}, probes: 1}
  probe: {frozen: true}
  finetune: {epochs: short, baselines: [imagenet]}
  selection: {ensemble: true, folds: auto}

gpu:
  data: {size: 224}
  model:
    encoder:
      - {name: resnet50, candidates: [probe, finetune, baseline]}
      - {name: "timm:vit_small_patch14_dinov2.lvd142m", candidates: [frozen, baseline], blocks: 10, epochs: brief, batch_size: 32}
  pretrain: {methods: [simsiam, simclr], epochs: 60, optimiser: adamw, views: {size: 96}, probes: 3}
  probe: {frozen: true}
  finetune: {baselines: [imagenet]}
  selection: {ensemble: true, folds: auto}

paper:
  data: {size: 224}
  labels:
    learn: [Atelectasis, Cardiomegaly, Edema, Fracture, Pleural Effusion, Pneumonia, Pneumothorax, No Finding]
  model: {encoder: resnet50}
  pretrain: {start: random, epochs: 100, batch_size: 256, optimiser: published}
  probe: {recipe: paper, epochs: 90}
  finetune: {recipe: paper, epochs: 90, batch_size: 256}
  runtime: {precision: float32}
