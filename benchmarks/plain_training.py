"""The usual training loops, written plainly: per-image augmentation in loader workers, eager torch."""

import io
import itertools
import math
import random
import time

import numpy as np
import torch
from monai.networks.nets import ResNet
from PIL import Image, ImageEnhance
from torch import nn
from torch.nn import functional as F

from monai_siaug.params.training import Runtime
from monai_siaug.training.hardware import Hardware
from monai_siaug.workers import START, usable_cores

ARCHITECTURES = {"resnet18": ("basic", [2, 2, 2, 2]), "resnet50": ("bottleneck", [3, 4, 6, 3])}
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
BF16 = Hardware(Runtime()).bf16  # emulating it is no fair rival


def now():
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def resnet(name):
    settings = {"conv1_t_stride": 2, "feed_forward": False, "bias_downsample": False}
    return ResNet(*ARCHITECTURES[name], [64, 128, 256, 512], spatial_dims=2, n_input_channels=1, **settings)


def view(picture, area, strength, degrees=0):
    side = picture.width
    share, ratio = random.uniform(*area), math.exp(random.uniform(-1, 1) * math.log(4 / 3))
    width, height = (side * min(1, math.sqrt(share * stretch)) for stretch in (ratio, 1 / ratio))
    left, top = random.uniform(0, side - width), random.uniform(0, side - height)
    if degrees:
        picture = picture.rotate(random.uniform(-degrees, degrees), Image.BILINEAR)
    picture = picture.resize((side, side), Image.BILINEAR, (left, top, left + width, top + height))
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast):
        picture = enhancer(picture).enhance(random.uniform(1 - strength, 1 + strength))
    return torch.from_numpy(np.asarray(picture, np.float32) / 255)[None]


class Pictures(torch.utils.data.Dataset):
    """Cached pixels, or JPEG files that are decoded on every visit."""

    def __init__(self, cohort, cached, labelled):
        self.pictures = list(cohort.pictures(np.arange(len(cohort))))
        self.targets, self.cached, self.labelled = np.nan_to_num(cohort.targets), cached, labelled
        for number in () if cached else range(len(cohort)):
            Image.fromarray(self.pictures[number]).save(file := io.BytesIO(), "JPEG", quality=95)
            self.pictures[number] = file.getvalue()

    def __len__(self):
        return len(self.pictures)

    def __getitem__(self, number):
        stored = self.pictures[number]
        picture = Image.fromarray(stored) if self.cached else Image.open(io.BytesIO(stored))
        if self.labelled:
            return view(picture, (0.6, 1), 0.3, degrees=10), self.targets[number]
        return view(picture, (0.3, 0.9), 0.7), view(picture, (0.3, 0.9), 0.7)


def _loop(network, loss, optimiser, pictures, batch_size, tuned, warm_up, steps, schedule=None):
    """Images per second over `steps` steps. `tuned` is bf16, channels_last and cuDNN's autotuning."""
    torch.backends.cudnn.benchmark = tuned
    network.to(DEVICE, memory_format=torch.channels_last if tuned else torch.contiguous_format).train()
    on_gpu, total = DEVICE.type == "cuda", warm_up + steps
    # One endless epoch, so that the loader never stalls between epochs.
    order = torch.utils.data.RandomSampler(pictures, num_samples=total * batch_size)
    workers = {"num_workers": usable_cores() - 1, "multiprocessing_context": START} if on_gpu else {}
    loader = torch.utils.data.DataLoader(pictures, batch_size, sampler=order, pin_memory=on_gpu, **workers)
    for step, batch in enumerate(itertools.islice(loader, total)):
        if step == warm_up:
            began = now()
        if schedule:
            schedule(step, total)
        optimiser.zero_grad()
        with torch.autocast(DEVICE.type, torch.bfloat16, tuned and BF16):
            value = loss(*(part.to(DEVICE, non_blocking=True) for part in batch))
        value.backward()
        optimiser.step()
    return steps * batch_size / (now() - began)


def pretrain(encoder, cohort, batch_size, tuned, warm_up, steps, normalise=lambda images: images):
    """SimSiam as the paper trains it (A), or the well-tuned usual way (B)."""
    width = encoder.in_planes

    def hidden(inputs, outputs):
        return [nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)]

    last = [nn.Linear(width, 2048, bias=False), nn.BatchNorm1d(2048, affine=False)]
    f = nn.Sequential(encoder, *hidden(width, width), *hidden(width, width), *last)
    h = nn.Sequential(*hidden(2048, 512), nn.Linear(512, 2048))

    def loss(x1, x2):
        z1, z2 = f(normalise(x1)), f(normalise(x2))
        return -(F.cosine_similarity(h(z1), z2.detach()) + F.cosine_similarity(h(z2), z1.detach())).mean() / 2

    rate = 0.05 * batch_size / 256
    optimiser = torch.optim.SGD([{"params": f.parameters()}, {"params": h.parameters()}], rate, 0.9, 0, 1e-4)

    def schedule(step, total):
        optimiser.param_groups[0]["lr"] = rate * (1 + math.cos(math.pi * step / total)) / 2

    pictures = Pictures(cohort, cached=tuned, labelled=False)
    return _loop(
        nn.ModuleList([f, h]), loss, optimiser, pictures, batch_size, tuned, warm_up, steps, schedule
    )


def finetune(name, cohort, batch_size, warm_up, steps):
    encoder = resnet(name)
    network = nn.Sequential(encoder, nn.Linear(encoder.in_planes, len(cohort.labels)))
    optimiser = torch.optim.AdamW(network.parameters(), 3e-4, weight_decay=0.05)

    def loss(images, targets):
        return F.binary_cross_entropy_with_logits(network(images), targets)

    pictures = Pictures(cohort, cached=True, labelled=True)
    return _loop(network, loss, optimiser, pictures, batch_size, False, warm_up, steps)


@torch.no_grad()
def forward(name, size, batch_size, steps):
    """Images per second of a bare bf16 forward pass, on pictures that are already on the device."""
    torch.backends.cudnn.benchmark = True
    network = resnet(name).to(DEVICE, memory_format=torch.channels_last).eval()
    images = torch.rand(batch_size, 1, size, size, device=DEVICE)
    with torch.autocast(DEVICE.type, torch.bfloat16, BF16):
        network(images)
        began = now()
        for _ in range(steps):
            network(images)
    return steps * batch_size / (now() - began)
