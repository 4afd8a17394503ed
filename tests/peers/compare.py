"""Times one ONNX file on layerguard, stock tract, ONNX Runtime and OpenVINO, in turns, on one thread."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import onnx
import onnxruntime
import openvino

SIDES = (256, 768)
ROUNDS = 3
RUNS = 10

Timer = Callable[[], float]


def in_process(infer: Callable[[], object]) -> Timer:
    def median_ms() -> float:
        times = []
        for _ in range(5 + RUNS):
            start = time.perf_counter()
            infer()
            times.append(1000 * (time.perf_counter() - start))
        return statistics.median(times[5:])

    return median_ms


def in_qdq_form(model: str) -> bytes:
    """OpenVINO cannot read a QLinearConv with a scale for each filter. It runs this form in int8."""
    file = onnx.load(model)
    graph, nodes = file.graph, []
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type != "QLinearConv":
            nodes.append(node)
            continue
        x, x_scale, x_zero, w, w_scale, _, y_scale, y_zero, bias = node.input
        name, real_bias = node.name, constants[bias] * constants[x_scale] * constants[w_scale]
        graph.initializer.append(
            onnx.numpy_helper.from_array(real_bias.astype(np.float32), f"{name}.real_bias")
        )
        convolution = onnx.helper.make_node(
            "Conv", [f"{name}.in", f"{name}.real_w", f"{name}.real_bias"], [f"{name}.out"]
        )
        convolution.attribute.extend(node.attribute)
        nodes += [
            onnx.helper.make_node("DequantizeLinear", [x, x_scale, x_zero], [f"{name}.in"]),
            onnx.helper.make_node("DequantizeLinear", [w, w_scale], [f"{name}.real_w"], axis=0),
            convolution,
            onnx.helper.make_node("QuantizeLinear", [f"{name}.out", y_scale, y_zero], node.output),
        ]
    file.graph.CopyFrom(
        onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    )
    return bytes(file.SerializeToString())


def timers(layerguard: str, model: str, side: int) -> dict[str, Timer]:
    picture = np.random.default_rng(0).integers(256, size=(1, 1, side, side), dtype=np.uint8)

    def ours(*options: str) -> Timer:
        command = [
            layerguard,
            "bench",
            "--model",
            model,
            f"--shape=1,1,{side},{side}",
            "--threads=1",
            "--json",
        ]
        return lambda: float(
            json.loads(subprocess.check_output([*command, f"--runs={RUNS}", *options]))["p50_ms"]
        )

    # Every runtime is told the input's size beforehand.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for name in ("height", "width"):
        options.add_free_dimension_override_by_name(name, side)
    session = onnxruntime.InferenceSession(model, options)

    core = openvino.Core()
    graph = core.read_model(in_qdq_form(model))
    graph.reshape(list(picture.shape))
    settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(graph, "CPU", settings).create_infer_request()

    return {
        "layerguard": ours(),
        "stock tract": ours("--stock"),
        "ONNX Runtime": in_process(lambda: session.run(None, {"bed": picture})),
        "OpenVINO": in_process(lambda: request.infer([picture], share_inputs=True, share_outputs=True)),
    }


def main() -> None:
    layerguard, model = sys.argv[1:]
    print(f"ONNX Runtime {onnxruntime.__version__}, OpenVINO {openvino.__version__}; median ms, one thread")
    for side in SIDES:
        runtimes = timers(layerguard, model, side)
        rounds = [{name: timer() for name, timer in runtimes.items()} for _ in range(ROUNDS)]
        medians = {name: statistics.median(times[name] for times in rounds) for name in runtimes}
        cells = (f"{name} {ms:.2f} ({ms / medians['layerguard']:.1f}x)" for name, ms in medians.items())
        print(f"{side}x{side}:", ", ".join(cells))


if __name__ == "__main__":
    main()
