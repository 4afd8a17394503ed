import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from trainer import bundle, loss
from trainer.data import Dataset
from trainer.fit import fit
from trainer.graph import Graph
from trainer.nets import RECIPES
from trainer.onnx_file import from_onnx, run, to_onnx
from trainer.quantize import LOGITS, quantize
from trainer.references import PatchSmallNet

SHIPPED = Path(__file__).parents[2]
NETS = ["smallnet", "segmenter", "deformation"]


def layerguard(*arguments):
    return subprocess.run(
        [os.environ["LAYERGUARD"], *arguments], check=True, capture_output=True, text=True
    ).stdout


def parameters(net):
    return sum(parameter.numel() for parameter in net.parameters())


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    for net in NETS:
        layerguard("dataset", folder / net, "--set", net, "--tiles=12")
    return folder


def fitted(sets, name, steps, seed=1):
    torch.manual_seed(seed)
    recipe, random = RECIPES[name], np.random.default_rng(seed)
    dataset, net = Dataset(sets / recipe.net), Graph(recipe.steps, recipe.batch_norm)

    def batch():
        return dataset.batch(random, recipe.batch, recipe.crop_pixels, recipe.turning)

    fit(net, batch, recipe.loss, steps, pace=0.5)
    return net, batch


def test_the_nets_have_the_papers_numbers_of_parameters():
    counts = {name: parameters(Graph(recipe.steps, batch_norm=False)) for name, recipe in RECIPES.items()}
    assert (counts["deformation"], counts["model2"], counts["model1"]) == (136_538, 230_730, 1_967_362)
    assert counts["segmenter"] <= 500_000
    assert parameters(PatchSmallNet()) == 46_578


@pytest.mark.parametrize("name", NETS)
def test_fitting_lowers_the_loss_and_both_files_follow_the_net(sets, name):
    (net, batch), recipe = fitted(sets, name, 120), RECIPES[name]
    examples, untrained = batch(), Graph(recipe.steps, batch_norm=False).eval()
    assert recipe.loss(net(examples.pictures), examples.labels) < 0.8 * recipe.loss(
        untrained(examples.pictures), examples.labels
    )

    folded, picture = net.folded(), examples.pictures[:1]
    expected = net(picture).detach().numpy()
    assert np.allclose(run(to_onnx(recipe, folded, None), picture[0, 0].numpy()), expected, atol=1e-3)
    int8 = to_onnx(recipe, folded, quantize(folded, [examples.pictures]))
    in_int8 = (run(int8, picture[0, 0].numpy()).astype(np.float32) - LOGITS.zero_point) * LOGITS.scale
    assert np.abs(in_int8 - expected.clip(-16, 16)).mean() < 0.1
    assert np.abs(from_onnx(recipe, int8)(picture).detach().numpy() - expected).mean() < 0.1


def test_a_seed_gives_the_same_weights(sets):
    first, second = (fitted(sets, "smallnet", 3, seed=7)[0] for _ in range(2))
    assert all(torch.equal(*pair) for pair in zip(first.parameters(), second.parameters(), strict=True))


@pytest.mark.parametrize("name", ["model1", "model2", "deformation"])
def test_the_pooling_shortcut_gives_the_same_gradient(name):
    torch.manual_seed(0)
    net, crops = (
        Graph(RECIPES[name].steps, batch_norm=False),
        torch.randint(256, (3, 1, 80, 120), dtype=torch.uint8),
    )
    kernel = net.convolutions["conv1"].weight
    quick, plain = (
        torch.autograd.grad(net.train(mode)(crops).square().sum(), kernel)[0] for mode in (True, False)
    )
    assert (quick - plain).norm() < 0.01 * plain.norm()


def test_crops_keep_pictures_and_labels_together(sets):
    marked = Dataset(sets / "smallnet")
    marked.labels = np.random.default_rng(0).integers(256, size=(12, 64, 64, 3), dtype=np.uint8)
    marked.pictures = marked.labels[..., :1].repeat(8, 1).repeat(8, 2)
    batch = marked.batch(np.random.default_rng(0), 32, 160, turning=True)
    assert torch.equal(batch.pictures[:, 0, ::8, ::8], batch.labels[:, 0])


def test_any_answer_in_the_set_is_right():
    def loss_for(kind):
        logits = torch.full((1, 9, 1, 1), -15.0)
        logits[0, kind] = 15.0
        clean_or_first_kind = torch.tensor([0b11, loss.UNKNOWN, loss.UNKNOWN], dtype=torch.uint8)
        return loss.cells(logits, clean_or_first_kind.view(1, 3, 1, 1))

    assert loss_for(0) < 1e-4 and loss_for(1) > 10


def test_a_thin_rim_that_is_read_as_wide_costs_far_more_than_its_cells_alone(monkeypatch):
    def loss_for(cover):
        logits = torch.full((1, 9, 5, 5), -15.0)
        logits[0, 2], logits[0, -1] = 15.0, torch.tensor(cover / 64).logit()
        clean_or_raised = torch.tensor([0b1001, loss.UNKNOWN, 2], dtype=torch.uint8)
        return loss.cells(logits, clean_or_raised.view(1, 3, 1, 1).expand(1, 3, 5, 5))

    cost = loss_for(22) - loss_for(2)
    monkeypatch.setattr(loss, "PLACE_WEIGHT", 0.0)
    assert cost > 10 * (loss_for(22) - loss_for(2)) > 0


@pytest.mark.parametrize("net", NETS)
def test_the_shipped_self_test_is_what_onnx_runtime_gives(net):
    height, width = bundle.read_manifest(SHIPPED)["nets"][net]["self_test_shape"]
    picture, expected = np.split(np.fromfile(SHIPPED / f"{net}.selftest", np.uint8), [height * width])
    assert np.array_equal(
        run((SHIPPED / f"{net}.onnx").read_bytes(), picture.reshape(height, width)).ravel(), expected
    )
    assert expected.min() > 0 or len(np.unique(expected)) > 100, "saturated answers would hide a fault"


def test_a_fold_never_sees_its_split_and_the_program_loads_it(tmp_path):
    layerguard("simulate", tmp_path / "build", "--layers=60", "--story=healthy", "--recoat-only")
    labels = []
    for split, layer in (("north", 40), ("south", 50)):
        groups = [{"pictures": [f"layer_000{layer}.jpg"], "weight": 1}]
        labels.append(tmp_path / f"{split}.json")
        labels[-1].write_text(
            json.dumps(
                {"about": "", "origin": "site", "split": split, "folder": "build/recoat", "groups": groups}
            )
        )
    real = ["--data", tmp_path, "--labels", *labels]
    layerguard("dataset", tmp_path / "set", "--tiles=24", *real)
    options = ["--steps=2", "--folds=*", "--start", SHIPPED]
    subprocess.run([sys.executable, "-m", "trainer", tmp_path / "set", tmp_path, *options], check=True)

    seen = bundle.read_manifest(tmp_path / "without-north")["nets"]["smallnet"]["trained_on"]
    assert "south" in seen and "pblm" in seen and "north" not in seen
    assert set(Dataset(tmp_path / "set").without(["north"]).real_splits()) == {"south"}
    report = layerguard(
        "eval",
        tmp_path / "report",
        f"--models=folds={tmp_path}/without-{{}}",
        f"--models=one={tmp_path}/without-north",
        *real,
    )
    assert (
        "| folds, int8 |" in report and "| folds, float |" in report and "| one, int8 (trained on" in report
    )
    picture = tmp_path / "build/recoat/layer_00045.jpg"
    assert layerguard("inspect", "--recoat", picture, "--models", tmp_path / "without-north").startswith(
        ("ok", "warn")
    )
