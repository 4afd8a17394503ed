import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from trainer.data import Dataset
from trainer.export import run, to_onnx
from trainer.fit import fit
from trainer.loss import UNKNOWN, loss
from trainer.quantize import quantize
from trainer.smallnet import SmallNet

SHIPPED = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    subprocess.run([os.environ["LAYERGUARD"], "dataset", folder, "--tiles=24"], check=True)
    return Dataset(folder)


@pytest.fixture(scope="module")
def net(dataset):
    return fit(dataset, steps=200, seed=1)


def test_fitting_lowers_the_loss(dataset, net):
    batch = dataset.batch(np.random.default_rng(0), 16, 64)
    untrained = SmallNet(6).eval()
    assert loss(net(batch.pictures), batch.cells) < 0.8 * loss(untrained(batch.pictures), batch.cells)


def test_a_seed_gives_the_same_weights(dataset):
    first, second = (fit(dataset, steps=3, seed=7) for _ in range(2))
    assert torch.equal(first.head.weight, second.head.weight)


def test_the_int8_file_follows_the_float_net(dataset, net):
    pictures = dataset.batch(np.random.default_rng(0), 16, 64).pictures
    layers = quantize(net.folded(), pictures)
    codes = run(to_onnx(layers).SerializeToString(), pictures[0, 0].numpy())
    logits = (codes.astype(np.float32) - layers[-1].output.zero_point) * layers[-1].output.scale
    assert np.abs(logits - net(pictures[:1]).clamp(-16, 16).detach().numpy()).mean() < 0.1


def test_crops_keep_pictures_and_cells_together():
    marked = Dataset.__new__(Dataset)
    marked.cells = np.random.default_rng(0).integers(256, size=(2, 64, 64, 3), dtype=np.uint8)
    marked.pictures, marked.cell_pixels = marked.cells[..., :1].repeat(8, 1).repeat(8, 2), 8
    batch = marked.batch(np.random.default_rng(0), 32, 20)
    assert torch.equal(batch.pictures[:, 0, ::8, ::8], batch.cells[:, 0])


def test_any_answer_in_the_set_is_right():
    def loss_for(kind):
        logits = torch.full((1, 9, 1, 1), -15.0)
        logits[0, kind] = 15.0
        clean_or_first_kind = torch.tensor([0b11, UNKNOWN, UNKNOWN], dtype=torch.uint8)
        return loss(logits, clean_or_first_kind.view(1, 3, 1, 1))

    assert loss_for(0) < 1e-4 and loss_for(1) > 10


def test_the_shipped_self_test_is_what_onnx_runtime_gives():
    height, width = json.loads((SHIPPED / "manifest.json").read_text())["smallnet"]["self_test_shape"]
    picture, expected = np.split(np.fromfile(SHIPPED / "smallnet.selftest", np.uint8), [height * width])
    cells = run((SHIPPED / "smallnet.onnx").read_bytes(), picture.reshape(height, width))
    assert np.array_equal(cells.ravel(), expected)
    assert len(np.unique(expected)) > 100
