"""`commands.py LAYERGUARD`: times the commands that users call, on small and large simulated inputs."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

LAYERS = 100


def seconds(layerguard: str, *arguments: object) -> float:
    start = time.perf_counter()
    ended = subprocess.run([layerguard, *map(str, arguments)], capture_output=True, check=False)
    if ended.returncode not in (0, 3):
        raise SystemExit(ended.stderr.decode())
    return time.perf_counter() - start


def with_squares(powder: cv2.typing.MatLike, count: int, rough: bool) -> cv2.typing.MatLike:
    """Dark parts that show through the powder, or wreckage."""
    picture, side = powder.copy(), powder.shape[0] // 40
    for index in range(count):
        top, left = (side * (2 + 2 * step) for step in divmod(index, 18))
        gains = np.random.default_rng(index).choice([0.3, 0.3, 2.0], (side, side)) if rough else 0.7
        picture[top : top + side, left : left + side] = (
            picture[top : top + side, left : left + side] * gains
        ).clip(0, 255)
    return picture


def main() -> None:
    layerguard = str(Path(sys.argv[1]).resolve())

    def report(what: str, *arguments: object, runs: int = 3) -> None:
        print(f"{what}: {1000 * min(seconds(layerguard, *arguments) for _ in range(runs)):.0f} ms")

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        report(
            f"simulate, {LAYERS} layers",
            "simulate",
            "build",
            "--story=healthy",
            "--seed=2",
            f"--layers={LAYERS}",
            runs=1,
        )
        coats = [cv2.imread(f"build/recoat/layer_000{layer}.jpg", cv2.IMREAD_GRAYSCALE) for layer in (15, 16)]
        grain = np.random.default_rng(0).normal(0, 3, (4472, 4472))
        for megapixels, side in ((1, 1000), (20, 4472)):
            Path(str(megapixels)).mkdir()
            for number, coat in enumerate(coats):
                cv2.imwrite(
                    f"{megapixels}/{number}.jpg",
                    (cv2.resize(coat, (side, side)) + grain[:side, :side]).clip(0, 255).astype(np.uint8),
                )
            report(f"inspect, {megapixels} megapixels", "inspect", "--recoat", f"{megapixels}/0.jpg")
            report(f"calibrate, {megapixels} megapixels", "calibrate", megapixels, "-o", "calibration.json")
        for what, count, rough in (
            ("1 part", 1, False),
            ("300 parts", 300, False),
            ("300 pieces of debris", 300, True),
        ):
            Path(what).mkdir()
            for layer in range(LAYERS):
                cv2.imwrite(
                    f"{what}/{30 + layer}.jpg",
                    with_squares(cv2.imread(f"1/{layer % 2}.jpg", 0), count, rough),
                )
            report(f"inspect, {what}", "inspect", "--recoat", f"{what}/30.jpg")
            report(f"replay, {LAYERS} layers of {what}", "replay", what, runs=1)
        report(f"replay, {LAYERS} layers with exposures", "replay", "build", runs=1)
        report("the same with a journal", "replay", "build", "--journal", "journal", runs=1)
        report("replay of that journal", "replay", "journal/000001")
        report("commission", "commission", "journal")
        report("report", "report", "journal")
        report("dataset, 100 tiles", "dataset", "set", "--tiles=100", runs=1)
        report("eval, 2 builds", "eval", "scores", "--builds=2", "--layers=60", runs=1)


if __name__ == "__main__":
    main()
