"""`python -m trainer DATASET BUNDLE`: fit, quantize and export."""

import argparse
import logging
from pathlib import Path

import numpy as np
import torch

from .data import Dataset
from .export import run, to_onnx, write_bundle
from .fit import fit
from .loss import loss
from .quantize import quantize

CALIBRATION_TILES = 96


def main() -> None:
    parser = argparse.ArgumentParser(prog="trainer", description=__doc__)
    parser.add_argument("dataset", type=Path, help="a folder written by `layerguard dataset`")
    parser.add_argument("bundle", type=Path, help="the folder to write the model to")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")

    dataset = Dataset(arguments.dataset)
    net = fit(dataset, arguments.steps, arguments.seed)
    random, whole_tile = np.random.default_rng(arguments.seed), dataset.cells.shape[1]
    layers = quantize(net.folded(), dataset.batch(random, CALIBRATION_TILES, whole_tile).pictures)
    write_bundle(arguments.bundle, layers, dataset, arguments.steps)

    batch, model, output = (
        dataset.batch(random, 64, whole_tile),
        to_onnx(layers).SerializeToString(),
        layers[-1].output,
    )
    codes = torch.from_numpy(np.concatenate([run(model, picture[0].numpy()) for picture in batch.pictures]))
    with torch.no_grad():
        in_float = loss(net(batch.pictures), batch.cells)
    in_int8 = loss((codes.float() - output.zero_point) * output.scale, batch.cells)
    logging.getLogger(__name__).info("loss on training tiles: float %.4f, int8 %.4f", in_float, in_int8)


if __name__ == "__main__":
    main()
