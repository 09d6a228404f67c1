"""Compare a scan of a whole safetensors model with numpy, which sums in float64.

Usage: python numpy_scan.py build/bin/lanescope-cli MODEL.safetensors [BACKEND].
Needs numpy, ml_dtypes and safetensors.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Floats: TypeAlias = NDArray[np.float32]
E4M3 = ml_dtypes.float8_e4m3fn
E2M1 = ml_dtypes.float4_e2m1fn
TOLERANCE = 1e-6


def cast(x: Floats, dtype: Any) -> Floats:
    largest = np.float32(ml_dtypes.finfo(dtype).max)
    return np.clip(x, -largest, largest).astype(dtype).astype(np.float32)


def block_amax(x: Floats, rows: int, columns: int) -> Floats:
    """Each element's block's largest magnitude."""
    amax = np.maximum.reduceat(np.abs(x), np.arange(0, x.shape[1], columns), axis=1)
    if rows > 1:
        amax = np.maximum.reduceat(amax, np.arange(0, x.shape[0], rows), axis=0)
    return amax.repeat(rows, axis=0).repeat(columns, axis=1)[: x.shape[0], : x.shape[1]]


def flexpoint(x: Floats) -> Floats:
    scale = np.float32(float(np.abs(x).max()) * float(np.float32(1 / 448)) + 1e-30)
    return cast(x * (np.float32(1) / scale), E4M3) * scale


def deepseek(x: Floats) -> Floats:
    scale = (np.maximum(block_amax(x, 128, 128), np.float32(1e-4)) / np.float32(448)).astype(np.float32)
    return cast(x / scale, E4M3) * scale


def mxfp4(x: Floats) -> Floats:
    exponent = np.frexp(block_amax(x, 1, 32))[1] - 1 - 2
    scale = np.ldexp(np.float32(1), np.maximum(exponent, -127))
    return cast(x / scale, E2M1) * scale


def nvfp4(x: Floats) -> Floats:
    g = np.abs(x).max() / np.float32(2688)
    scale = cast(np.maximum(block_amax(x, 1, 16) / np.float32(6) / g, np.float32(2**-6)), E4M3) * g
    return cast(x / scale, E2M1) * scale


def int8_row(x: Floats) -> Floats:
    scale = np.abs(x).max(axis=1, keepdims=True) / np.float32(127)
    return np.rint(x / scale) * scale


RECIPES: dict[str, Callable[[Floats], Floats]] = {
    "flexpoint:e4m3": flexpoint,
    "fp8-128x128": deepseek,
    "mxfp4:floor": mxfp4,
    "nvfp4": nvfp4,
    "int8-row": int8_row,
}


def main() -> None:
    program, model = sys.argv[1:3]
    command = [program, "scan", model, "--json", "--backend", sys.argv[3] if len(sys.argv) > 3 else "cpu"]
    scan = json.loads(subprocess.check_output(command + [f"--recipe={name}" for name in RECIPES]))["tensors"]
    order = [float(row["sqnr_db"]) for row in scan]
    assert order == sorted(order), "not worst first"
    worst = 0.0
    with safe_open(model, "numpy") as file:
        assert len(scan) == len(file.keys()) * len(RECIPES)
        for row in scan:
            tensor = np.atleast_1d(file.get_tensor(row["name"])).astype(np.float32)
            x = tensor.reshape(-1, tensor.shape[-1])
            error = RECIPES[row["recipe"]](x).astype(np.float64) - x
            mse = np.mean(error**2)
            sqnr = 10 * np.log10(np.mean(x.astype(np.float64) ** 2) / mse) if mse > 0 else np.inf
            for key, expected in (("mse", mse), ("sqnr_db", sqnr), ("max_abs_error", np.abs(error).max())):
                found = float(row[key])
                difference = 0.0 if found == expected else abs(found / expected - 1)
                assert difference <= TOLERANCE, (row["name"], row["recipe"], key, found, expected)
                worst = max(worst, difference)
    print(f"{len(scan)} rows agree; the largest relative difference is {worst:.2g}")


if __name__ == "__main__":
    main()
