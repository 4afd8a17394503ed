"""Times one ONNX file on layerguard, stock tract, ONNX Runtime and OpenVINO, in turns, on one thread."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import onnxruntime
import openvino

SIDES = (256, 768, 1536)
ROUNDS = 5
RUNS = 20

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
    graph = core.read_model(model)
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
