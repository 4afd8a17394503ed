"""Batches from a training set on disk."""

import copy
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

SIMULATED = "simulated"


@dataclass(frozen=True)
class Batch:
    """Both are u8, batch x channels x height x width."""

    pictures: torch.Tensor
    labels: torch.Tensor


class Dataset:
    def __init__(self, folder: Path) -> None:
        self.description = json.loads((folder / "dataset.json").read_text())
        count = self.description["examples"]
        self.pictures, self.labels = (
            np.memmap(
                folder / f"{name}s.u8", np.uint8, "r", shape=(count, *self.description[f"{name}_shape"])
            )
            for name in ("picture", "label")
        )
        self.split_of = np.array(self.description["splits"])[np.fromfile(folder / "splits.u16", "<u2")]
        self.examples = np.arange(count)

    def without(self, splits: list[str]) -> Self:
        kept = copy.copy(self)
        kept.examples = self.examples[~np.isin(self.split_of[self.examples], splits)]
        return kept

    def real_splits(self) -> list[str]:
        return sorted(set(np.unique(self.split_of[self.examples]).tolist()) - {SIMULATED})

    def take(self, examples: NDArray[np.int64]) -> Batch:
        return to_batch(self.pictures[examples], self.labels[examples])

    def batch(self, random: np.random.Generator, size: int, crop_pixels: int | None, turning: bool) -> Batch:
        examples = random.choice(self.examples, size)
        if crop_pixels is None:
            return self.take(examples)
        pictures, labels = zip(
            *(self.crop(random, example, crop_pixels, turning) for example in examples), strict=True
        )
        return to_batch(np.stack(pictures), np.stack(labels))

    def crop(
        self, random: np.random.Generator, example: int, pixels: int, turning: bool
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        scale = self.pictures.shape[1] // self.labels.shape[1]
        side, room = pixels // scale, self.labels.shape[1] - pixels // scale
        # Crops often touch the tile's edge, where the machine's own parts stray into the picture. Parts cover
        # little of a real bed, so a crop with no label in it is drawn again, a few times.
        for _ in range(4):
            top, left = random.integers(-room // 3, room + room // 3 + 1, size=2).clip(0, room)
            label = self.labels[example, top : top + side, left : left + side]
            if label.any():
                break
        picture = self.pictures[example, top * scale :, left * scale :][:pixels, :pixels]
        turns, step = (int(random.integers(4)), int(random.choice([-1, 1]))) if turning else (0, 1)
        return np.rot90(picture[::step], turns), np.rot90(label[::step], turns)


def to_batch(*arrays: NDArray[np.uint8]) -> Batch:
    return Batch(*(torch.from_numpy(np.array(array)).permute(0, 3, 1, 2) for array in arrays))
