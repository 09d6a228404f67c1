"""Compares Lanescope's reading of Triton's swizzled shared-memory layouts with Triton's own.

It needs Triton 3.9 or later, and no GPU.

Usage: triton_shared.py LANESCOPE_CLI
"""

import itertools
import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from triton._C.libtriton import gluon_ir, ir
from triton.experimental.gluon import language as gl


def cases() -> Iterator[tuple[str, Any, list[int]]]:
    for shape in ([8, 16], [32, 64], [64, 32], [128, 128], [512, 128], [128, 512]):
        for vec, per_phase, max_phase, order in itertools.product((1, 8), (1, 2, 16), (1, 4, 8), ([1, 0], [0, 1])):
            text = f"#ttg.swizzled_shared<{{vec = {vec}, perPhase = {per_phase}, maxPhase = {max_phase}, order = {order}}}>"
            yield text, gl.SwizzledSharedLayout(vec, per_phase, max_phase, order), shape
        for width, bits, transposed in itertools.product((0, 32, 64, 128), (8, 16, 32), (False, True)):
            if shape[0 if transposed else 1] * bits < max(width, 16) * 8:
                continue
            fields = f"swizzlingByteWidth = {width}, transposed = {str(transposed).lower()}, elementBitWidth = {bits}"
            yield f"#ttg.nvmma_shared<{{{fields}}}>", gl.NVMMASharedLayout(width, bits, 2, transposed), shape


def main(cli: str) -> int:
    context = ir.context()
    ir.load_dialects(context)
    builder = gluon_ir.GluonOpBuilder(context)
    wrong, count = [], 0
    for text, layout, shape in cases():
        # Triton maps each bit of an offset to a coordinate.
        bases = builder.to_linear_layout(layout._to_ir(builder), shape).offset_bases
        command = [cli, "layout", text, f"--shape={shape[0]}x{shape[1]}", "--offsets", "--json"]
        offsets = json.loads(subprocess.check_output(command))["offsets"]
        count += 1
        if [offsets[row + shape[0] * column] for row, column in bases] != [1 << bit for bit in range(len(bases))]:
            wrong.append(f"{text} {shape}")
    print(f"{count - len(wrong)} of {count} agree with Triton", *wrong, sep="\n")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
