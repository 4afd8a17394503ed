"""The training loop."""

import logging

import numpy as np
import torch

from .data import Dataset
from .loss import loss
from .smallnet import SmallNet

BATCH = 12
CROP_CELLS = 32
KERNEL_RATE = 0.02
OTHER_RATE = 0.004
REPORT_EVERY = 500


def fit(dataset: Dataset, steps: int, seed: int) -> SmallNet:
    # Sure cells give vanishing gradients, and denormal arithmetic is several times slower.
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    net = SmallNet(len(dataset.description["kinds"]))

    # Muon reaches a given loss in far fewer steps than Adam, but takes only matrices: it gets flat views.
    kernels = [weight for layer in net.convolutions[1:] for weight in layer.parameters()]
    matrices = [kernel.detach().flatten(1) for kernel in kernels]
    others = [
        parameter for parameter in net.parameters() if not any(parameter is kernel for kernel in kernels)
    ]
    optimizers = [
        torch.optim.Muon(matrices, lr=KERNEL_RATE, weight_decay=0.03),
        torch.optim.AdamW(others, lr=OTHER_RATE, weight_decay=0.0),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 100, 1 - step / steps))
        for optimizer in optimizers
    ]

    total = 0.0
    for step in range(1, steps + 1):
        batch = dataset.batch(random, BATCH, CROP_CELLS)
        net.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            logits = net(batch.pictures)
        error = loss(logits.float(), batch.cells)
        torch.autograd.backward(error)
        torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = kernel.grad.flatten(1)
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            schedule.step()
        total += error.item()
        if step % REPORT_EVERY == 0:
            logging.getLogger(__name__).info("step %d of %d: loss %.4f", step, steps, total / REPORT_EVERY)
            total = 0.0
    return net.eval()
