"""`estimate.py PROGRAM`: instructions and estimated cycles of the int8 inner loops in an aarch64 build."""

import re
import subprocess
import sys
from collections.abc import Iterator

# Ours, and the label of tract's.
FUNCTIONS = re.compile(r"kernel4neon|packed_packed_loop_1_i8i8")
# LLVM has no model of the Orin's Cortex-A78. The N1 is its forerunner, with the same two vector pipes.
PROCESSORS = ("neoverse-n1", "cortex-a57")
ITERATIONS = 100


def multiplications(instruction: str) -> int:
    if instruction.startswith("sdot"):
        return 16
    lanes = re.match(r"(?:smull|smlal|mla)2?\s+v\d+\.(\d+)", instruction)
    return int(lanes[1]) if lanes else 0


def innermost_loops(program: str) -> Iterator[tuple[str, list[str]]]:
    listing = subprocess.check_output(
        ["llvm-objdump", "-d", "--no-show-raw-insn", "--mattr=+dotprod", program], text=True
    )
    for function in listing.split("\n\n"):
        name, _, body = function.partition("\n")
        if not FUNCTIONS.search(name):
            continue
        lines = {
            int(at, 16): text.split("//")[0]
            for at, text in re.findall(r"^ *(\w+):\s+(.*)", body, re.MULTILINE)
        }
        for end, text in lines.items():
            target = re.match(r"(?:b\.|cbn?z).*0x(\w+) <", text)
            loop = [lines[at] for at in lines if target and int(target[1], 16) <= at < end]
            if sum(map(multiplications, loop)) >= 32 and not any("<" in each for each in loop):
                yield re.sub(r".*<|17h\w+|>:", "", name), loop


def cycles(loop: list[str], processor: str) -> float | None:
    """`None` if the processor lacks one of the instructions."""
    command = ["llvm-mca", "-mtriple=aarch64", f"-mcpu={processor}", f"-iterations={ITERATIONS}"]
    ended = subprocess.run(command, input="\n".join(loop), capture_output=True, text=True, check=False)
    total = re.search(r"Total Cycles:\s+(\d+)", ended.stdout)
    return int(total[1]) / ITERATIONS if total and "error" not in ended.stderr else None


def main() -> None:
    for name, loop in innermost_loops(sys.argv[1]):
        count = sum(map(multiplications, loop))
        rates = [
            f"{count / each:.1f} a cycle as {processor}"
            for processor in PROCESSORS
            if (each := cycles(loop, processor))
        ]
        print(
            f"{name}: {count} multiplications, {count / (len(loop) + 1):.1f} an instruction,",
            ", ".join(rates),
        )


if __name__ == "__main__":
    main()
