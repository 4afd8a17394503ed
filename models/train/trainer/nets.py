"""The shapes of the nets, and how each is fitted."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from . import loss
from .graph import Concat, Conv, Dense, Pool, Step, Upsample

# The paper's four convolutions, run densely, then its dense layer as a fifth, and one that looks further.
# Three halvings give a cell of 8 pixels, which sees 195. Its outputs are the log-odds of six kinds, bare
# machine, metal and cover.
SMALLNET: list[Step] = [
    Conv("conv1", 16, 3, stride=2),
    Conv("conv2", 16, 5, stride=2),
    Conv("conv3", 16, 7, stride=2),
    Conv("conv4", 16, 9),
    Conv("dense", 32, 5),
    Conv("context", 32, 3, dilation=4),
    Conv("cells", 9, 1),
]

# DeepLabv3+, reduced. It has no image pooling, so that an answer does not depend on the size of the bed, and
# never works at full size: its four outputs are the log-odds of a part for each pixel of a 2 x 2 square.
SEGMENTER: list[Step] = [
    Conv("half1", 16, 5, stride=2),
    Conv("half2", 16, 3),
    Conv("quarter1", 32, 3, stride=2),
    Conv("quarter2", 32, 3),
    Conv("eighth1", 48, 3, stride=2),
    Conv("eighth2", 48, 3),
    Conv("atrous1", 16, 1, source="eighth2"),
    Conv("atrous2", 16, 3, dilation=2, source="eighth2"),
    Conv("atrous4", 16, 3, dilation=4, source="eighth2"),
    Conv("atrous6", 16, 3, dilation=6, source="eighth2"),
    Concat("pyramid", ("atrous1", "atrous2", "atrous4", "atrous6")),
    Conv("context", 16, 1),
    Upsample("enlarged", 4),
    Concat("joined", ("enlarged", "half2")),
    Conv("decoder1", 16, 3),
    Conv("decoder2", 16, 3),
    Conv("parts", 4, 1),
]

# The deformation paper's three models, for crops of 80 x 120. The outputs are healthy and deformed.
MODEL1: list[Step] = [
    Conv("conv1", 64, 2),
    Pool("pool1", 10),
    Dense("dense1", 320, (8, 12)),
    Dense("scores", 2),
]
MODEL2: list[Step] = [
    Conv("conv1", 64, 3),
    Pool("pool1", 10),
    Conv("conv2", 64, 2),
    Pool("pool2", 4),
    Dense("dense1", 320, (2, 3)),
    Dense("dense2", 280),
    Dense("scores", 2),
]
MODEL3: list[Step] = [
    Conv("conv1", 64, 5),
    Pool("pool1", 10),
    Conv("conv2", 48, 3),
    Pool("pool2", 4),
    Conv("conv3", 32, 2),
    Pool("pool3", 4),
    Dense("dense1", 320),
    Dense("dense2", 280),
    Dense("scores", 2),
]


@dataclass(frozen=True)
class Recipe:
    net: str
    """Its name in a bundle."""
    steps: list[Step]
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
    batch: int
    input_shape: tuple[int | str, int | str]
    """Height and width in the model file. Names stand for any size."""
    self_test_shape: tuple[int, int]
    crop_pixels: int | None = None
    turning: bool = False
    """Whether crops are flipped and turned at random."""
    batch_norm: bool = True


def deformation(steps: list[Step]) -> Recipe:
    return Recipe("deformation", steps, loss.two_way, 32, (80, 120), (80, 120), batch_norm=False)


# Neither side of a self-test is a multiple of a kernel's tile, so it reaches the ragged ends too.
RECIPES = {
    # A recoater may run any way across the picture.
    "smallnet": Recipe(
        "smallnet", SMALLNET, loss.cells, 8, ("height", "width"), (88, 232), 320, turning=True
    ),
    "segmenter": Recipe("segmenter", SEGMENTER, loss.pixels, 10, ("8*rows", "8*columns"), (88, 232), 112),
    "model1": deformation(MODEL1),
    "model2": deformation(MODEL2),
    "deformation": deformation(MODEL3),
}
