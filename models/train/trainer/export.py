"""Writes the model bundle: a standard ONNX file, its manifest and a self-test."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from .data import Dataset
from .quantize import Layer

# Neither is a multiple of a kernel's tile, so the self-test reaches the ragged ends too.
SELF_TEST_SHAPE = (88, 232)


def to_onnx(layers: list[Layer]) -> onnx.ModelProto:
    nodes, constants, source = [], [], "bed"
    for index, layer in enumerate(layers, 1):
        name = "cells" if index == len(layers) else f"conv{index}"
        inputs: dict[str, NDArray[np.generic]] = {
            "x_scale": np.array(layer.source.scale, np.float32),
            "x_zero_point": np.array(layer.source.zero_point, np.uint8),
            "w": layer.weights,
            "w_scale": layer.weight_scales,
            "w_zero_point": np.array(0, np.int8),
            "y_scale": np.array(layer.output.scale, np.float32),
            "y_zero_point": np.array(layer.output.zero_point, np.uint8),
            "bias": layer.bias,
        }
        constants += [numpy_helper.from_array(value, f"{name}.{key}") for key, value in inputs.items()]
        kernel = layer.weights.shape[-1]
        nodes.append(
            helper.make_node(
                "QLinearConv",
                [source, *(f"{name}.{key}" for key in inputs)],
                [name],
                name,
                kernel_shape=[kernel] * 2,
                strides=[layer.stride] * 2,
                pads=[kernel // 2] * 4,
            )
        )
        source = name
    bed = helper.make_tensor_value_info("bed", TensorProto.UINT8, [1, 1, "height", "width"])
    cells = helper.make_tensor_value_info("cells", TensorProto.UINT8, [1, len(layers[-1].bias), None, None])
    graph = helper.make_graph(nodes, "smallnet", [bed], [cells], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    return model


def run(model: bytes, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """ONNX Runtime's answer for one H x W picture."""
    options = onnxruntime.SessionOptions()
    # Without VNNI, its fast path lets sums of products saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    cells: NDArray[np.uint8] = onnxruntime.InferenceSession(model, options).run(
        None, {"bed": picture[None, None]}
    )[0]
    return cells


def write_bundle(folder: Path, layers: list[Layer], dataset: Dataset, steps: int) -> None:
    model = to_onnx(layers).SerializeToString()
    picture = self_test_picture()
    manifest = {
        "pixel_mm": dataset.description["pixel_mm"],
        "kinds": dataset.description["kinds"],
        "logit_scale": layers[-1].output.scale,
        "logit_zero_point": layers[-1].output.zero_point,
        "self_test_shape": SELF_TEST_SHAPE,
        "training": {
            "steps": steps,
            **{key: dataset.description[key] for key in ("seed", "tiles", "real_pictures")},
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "smallnet.onnx").write_bytes(model)
    (folder / "smallnet.selftest").write_bytes(picture.tobytes() + run(model, picture).tobytes())
    (folder / "manifest.json").write_text(json.dumps({"smallnet": manifest}, indent=2) + "\n")


def self_test_picture() -> NDArray[np.uint8]:
    """Noise that grows from faint to full range, so that the answers spread over the output's range."""
    strength = np.geomspace(2, 100, SELF_TEST_SHAPE[1])
    blocks = (
        np.random.default_rng(0)
        .normal(size=[side // 4 for side in SELF_TEST_SHAPE])
        .repeat(4, 0)
        .repeat(4, 1)
    )
    grain = np.random.default_rng(1).normal(size=SELF_TEST_SHAPE)
    picture: NDArray[np.uint8] = (128 + strength * (0.6 * blocks + 0.5 * grain)).clip(0, 255).astype(np.uint8)
    return picture
