"""Batches from a training set on disk."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

# In an evened picture: the value of clean powder, and the steps that the net takes as one unit.
POWDER = 128
UNIT = 32


@dataclass(frozen=True)
class Batch:
    pictures: torch.Tensor
    """u8, N x 1 x H x W."""
    cells: torch.Tensor
    """u8, N x 3 x h x w: the set of right answers, whether metal shows, and the pixels covered."""


class Dataset:
    def __init__(self, folder: Path) -> None:
        self.description = json.loads((folder / "dataset.json").read_text())
        tiles, pixels, cells = (self.description[key] for key in ("tiles", "tile_pixels", "tile_cells"))
        self.pictures = np.memmap(folder / "pictures.u8", np.uint8, "r", shape=(tiles, pixels, pixels, 1))
        self.cells = np.memmap(folder / "cells.u8", np.uint8, "r", shape=(tiles, cells, cells, 3))
        self.cell_pixels: int = pixels // cells

    def batch(self, random: np.random.Generator, size: int, crop_cells: int) -> Batch:
        """Random crops, each flipped and turned at random: a recoater may run any way across the picture."""
        pictures: list[NDArray[np.uint8]] = []
        cells: list[NDArray[np.uint8]] = []
        for tile in random.integers(len(self.cells), size=size):
            # Crops often touch the tile's edge, where the machine's own parts stray into the picture.
            room = self.cells.shape[1] - crop_cells
            top, left = random.integers(-room // 3, room + room // 3 + 1, size=2).clip(0, room)
            turns, step = int(random.integers(4)), int(random.choice([-1, 1]))
            for source, scale, crops in ((self.pictures, self.cell_pixels, pictures), (self.cells, 1, cells)):
                crop = source[tile, top * scale :, left * scale :][: crop_cells * scale, : crop_cells * scale]
                crops.append(np.rot90(crop[::step], turns))
        return Batch(*(torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2) for crops in (pictures, cells)))
