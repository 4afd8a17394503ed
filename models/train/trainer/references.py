"""`python -m trainer.references TEST TRAINING OUT`: the SmallNet paper's two classifiers, to compare with.

Both sets are of the paper's squares. Each split of TEST is scored by a classifier fitted on TRAINING and on
the other splits. OUT gets one file a classifier, with P(ERROR) for each square of TEST, one a line.
"""

import argparse
import copy
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from torch import nn

from .data import Batch, Dataset
from .fit import fit
from .graph import POWDER, UNIT
from .loss import two_way

# VGG-19, the paper's backbone, can be had as "vgg19.tv_in1k" wherever the model hub serves it.
BACKBONE = "resnet18.a1_in1k"
BATCH = 32
# Of a training batch, as in the paper's own data.
ERROR_SHARE = 0.125


class PatchSmallNet(nn.Module):
    def __init__(self, channels: int = 3) -> None:
        super().__init__()
        blocks = [
            (nn.Conv2d(depth, 16, kernel, 2, kernel // 2), nn.BatchNorm2d(16), nn.ReLU(inplace=True))
            for depth, kernel in ((channels, 3), (16, 5), (16, 7), (16, 9))
        ]
        self.layers = nn.Sequential(
            *(layer for block in blocks for layer in block), nn.Dropout(0.5), nn.Conv2d(16, 2, 14)
        )

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.layers((patches.float() - POWDER) / UNIT)
        return logits.flatten(1)


@torch.no_grad()
def applied(
    function: Callable[[torch.Tensor], torch.Tensor], dataset: Dataset, examples: NDArray[np.int64]
) -> torch.Tensor:
    batches = np.array_split(examples, -(-len(examples) // BATCH))
    return torch.cat([function(dataset.take(batch).pictures) for batch in batches])


def features(backbone: str, folder: Path) -> torch.Tensor:
    """The frozen backbone's last features for each square. They are cached beside the set."""
    dataset, cache = Dataset(folder), folder / f"{backbone}.pt"
    if not cache.exists() or cache.stat().st_mtime < (folder / "dataset.json").stat().st_mtime:
        net = timm.create_model(backbone, pretrained=True, num_classes=0).eval()
        config = timm.get_pretrained_cfg(backbone)
        assert config is not None
        mean, deviation = (torch.tensor(each)[:, None, None] for each in (config.mean, config.std))
        torch.save(
            applied(lambda patches: net((patches / 255 - mean) / deviation), dataset, dataset.examples), cache
        )
    cached: torch.Tensor = torch.load(cache)
    return cached


def sampler(
    random: np.random.Generator, labels: NDArray[np.uint8], usable: NDArray[np.bool_], size: int
) -> Callable[[], NDArray[np.int64]]:
    ok, error = (np.flatnonzero(usable & (labels == label)) for label in (0, 1))
    errors = round(size * ERROR_SHARE)
    return lambda: np.concatenate([random.choice(ok, size - errors), random.choice(error, errors)])


def main() -> None:
    parser = argparse.ArgumentParser(prog="trainer.references", description=__doc__)
    for name in ("test", "training", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument(
        "--steps", type=int, required=True, help="on TRAINING, and half as many for each split"
    )
    parser.add_argument("--backbone", default=BACKBONE)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    torch.manual_seed(1)
    random = np.random.default_rng(1)

    test, training = Dataset(arguments.test), Dataset(arguments.training)
    labels = np.concatenate([test.labels.ravel(), training.labels.ravel()])
    split_of, count = np.concatenate([test.split_of, training.split_of]), len(test.examples)
    cached = torch.cat(
        [features(arguments.backbone, folder) for folder in (arguments.test, arguments.training)]
    )
    cached = (cached - cached.mean(0)) / (cached.std(0) + 1e-3)

    def fit_patches(net: nn.Module, usable: NDArray[np.bool_], steps: int) -> None:
        draw = sampler(random, labels, usable, BATCH)

        def batch() -> Batch:
            chosen = draw()
            real, other = test.take(chosen[chosen < count]), training.take(chosen[chosen >= count] - count)
            pictures = torch.cat([real.pictures, other.pictures]).contiguous(
                memory_format=torch.channels_last
            )
            mirrored = [axis for axis in (2, 3) if random.random() < 0.5]
            return Batch(pictures.flip(mirrored), torch.cat([real.labels, other.labels]))

        fit(net, batch, two_way, steps, pace=0.3)

    def fit_head(usable: NDArray[np.bool_]) -> nn.Module:
        head = nn.Sequential(nn.Linear(cached.shape[1], 256), nn.ReLU(), nn.Dropout(0.5), nn.Linear(256, 2))
        draw = sampler(random, labels, usable, 8 * BATCH)

        def batch() -> Batch:
            chosen = draw()
            return Batch(cached[chosen], torch.from_numpy(labels[chosen]))

        fit(head, batch, two_way, 2 * arguments.steps, pace=0.3)
        return head

    base = PatchSmallNet(test.pictures.shape[3])
    fit_patches(base, ~np.isin(split_of, test.real_splits()), arguments.steps)
    logits = {name: torch.zeros(count, 2) for name in ("patch-smallnet", "transfer")}
    for split in test.real_splits():
        held, net = np.flatnonzero(test.split_of == split), copy.deepcopy(base)
        fit_patches(net, split_of != split, arguments.steps // 2)
        logits["patch-smallnet"][held] = applied(net, test, held)
        logits["transfer"][held] = fit_head(split_of != split)(cached[held]).detach()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, each in logits.items():
        np.savetxt(arguments.out / f"{name}.txt", each.softmax(1)[:, 1].numpy(), "%.6g")


if __name__ == "__main__":
    main()
