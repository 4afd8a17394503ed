"""The model bundle: for each net an int8 file and a self-test, and one manifest.

`python -m trainer.bundle BUNDLE SOURCE...` gathers the nets of other bundles in one.
"""

import json
import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .nets import Recipe
from .onnx_file import run

VERSION = 1
MANIFEST = "manifest.json"
KINDS = ("onnx", "selftest")


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_text("utf-8-sig"))
    if manifest.get("version") != VERSION:
        raise ValueError(f"{folder} is not a bundle of version {VERSION}")
    return manifest


def merge(folder: Path, sources: list[Path]) -> None:
    """Copies each source's nets into `folder`, where any other net stays."""
    for source in sources:
        for net, entry in read_manifest(source)["nets"].items():
            store(folder, net, *((source / f"{net}.{kind}").read_bytes() for kind in KINDS), entry=entry)


def add_net(folder: Path, recipe: Recipe, model: bytes, facts: dict[str, Any]) -> None:
    picture = self_test_picture(recipe.self_test_shape)
    self_test = picture.tobytes() + run(model, picture).tobytes()
    checks = {
        "onnx_crc32": zlib.crc32(model),
        "self_test_crc32": zlib.crc32(self_test),
        "self_test_shape": recipe.self_test_shape,
    }
    store(folder, recipe.net, model, self_test, entry=checks | facts)


def store(folder: Path, net: str, *files: bytes, entry: dict[str, Any]) -> None:
    nets = read_manifest(folder)["nets"] if (folder / MANIFEST).exists() else {}
    manifest = {"version": VERSION, "nets": nets | {net: entry}}
    folder.mkdir(parents=True, exist_ok=True)
    for kind, content in zip(KINDS, files, strict=True):
        (folder / f"{net}.{kind}").write_bytes(content)
    # It would no longer be this net's.
    (folder / f"{net}.float.onnx").unlink(missing_ok=True)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")


def self_test_picture(shape: tuple[int, int]) -> NDArray[np.uint8]:
    """Noise that grows from faint to strong, so that the answers spread over the output's range."""
    strength = np.geomspace(2, 100, 232)[: shape[1]]
    blocks = np.random.default_rng(0).normal(size=[side // 4 for side in shape]).repeat(4, 0).repeat(4, 1)
    grain = np.random.default_rng(1).normal(size=shape)
    picture: NDArray[np.uint8] = (128 + strength * (0.6 * blocks + 0.5 * grain)).clip(0, 255).astype(np.uint8)
    return picture


if __name__ == "__main__":
    merge(Path(sys.argv[1]), [Path(source) for source in sys.argv[2:]])
