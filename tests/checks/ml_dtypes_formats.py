"""Compare every code and midpoint of every format with ml_dtypes, through the command line.

Usage: python ml_dtypes_formats.py build/bin/lanescope-cli [BACKEND]. Needs numpy and ml_dtypes.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]

FLEXPOINT = {
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3b8": ml_dtypes.float8_e4m3fnuz,
    "f16": np.float16,
}
MICROSCALING = {
    "mxfp8-e4m3": ml_dtypes.float8_e4m3fn,
    "mxfp8-e5m2": ml_dtypes.float8_e5m2,
    "mxfp6-e2m3": ml_dtypes.float6_e2m3fn,
    "mxfp6-e3m2": ml_dtypes.float6_e3m2fn,
    "mxfp4": ml_dtypes.float4_e2m1fn,
}
STORED = FLEXPOINT | {
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "e2m1": ml_dtypes.float4_e2m1fn,
    "bf16": ml_dtypes.bfloat16,
}


def all_codes(dtype: Any) -> NDArray[Any]:
    bits = ml_dtypes.finfo(dtype).bits
    return np.arange(2**bits).astype(np.uint16 if bits > 8 else np.uint8)


def values_and_midpoints(dtype: Any) -> Floats:
    """Every finite value and midpoint, with the float32 on either side of each."""
    values = all_codes(dtype).view(dtype).astype(np.float32)
    ordered = np.unique(values[np.isfinite(values)])
    points = np.concatenate([values[np.isfinite(values)], (ordered[1:] + ordered[:-1]) / 2])
    return np.concatenate([points, np.nextafter(points, -np.inf), np.nextafter(points, np.inf)])


def quantize(directory: Path, source: NDArray[Any], *options: str) -> tuple[NDArray[Any], Floats]:
    """The codes and dequantized values. With --raw-type, the source goes in as raw bytes."""
    with (directory / "in").open("wb") as file:
        if "--raw-type" in options:
            file.write(source.tobytes())
        else:
            np.save(file, source)
    outputs = ["--codes", str(directory / "codes.npy"), "--dequantized", str(directory / "values.npy")]
    backend = sys.argv[2] if len(sys.argv) > 2 else "cpu"
    command = [sys.argv[1], "quantize", str(directory / "in"), "--backend", backend, *options, *outputs]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return np.load(directory / "codes.npy"), np.load(directory / "values.npy")


def check_rounding(name: str, dtype: Any, x: Floats, codes: NDArray[Any], values: Floats) -> None:
    expected = x.astype(dtype)
    numbers = ~np.isnan(expected.astype(np.float32))
    np.testing.assert_array_equal(codes[numbers], expected.view(codes.dtype)[numbers], name)
    np.testing.assert_array_equal(values, expected.astype(np.float32), name)
    print(f"{name}: {x.size} values round alike")


def check_decoding(directory: Path, name: str, dtype: Any) -> None:
    codes = all_codes(dtype)
    expected = codes.view(dtype).astype(np.float32)
    stored = codes[0::2] | codes[1::2] << 4 if name == "e2m1" else codes
    # f16 holds every value of the narrow formats exactly. The two wide ranges pass a part at each scale.
    shifts = range(-120, 121, 20) if name in ("e8m0", "bf16") else [0]
    matched = np.zeros(codes.size, bool)
    for shift in shifts:
        options = ["--raw-type", name, "--format", "f16", "--no-saturate", "--scale", str(2.0**shift)]
        found = quantize(directory, stored, *options)[1]
        through_f16 = np.ldexp(np.ldexp(expected, -shift).astype(np.float16).astype(np.float32), shift)
        np.testing.assert_array_equal(found, through_f16, name)
        matched |= (found == expected) | (np.isnan(found) & np.isnan(expected))
    assert matched.all(), name
    print(f"{name}: {codes.size} codes decode alike")


def main() -> None:
    np.seterr(all="ignore")
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary)
        for name, dtype in STORED.items():
            check_decoding(directory, name, dtype)
        for name, dtype in FLEXPOINT.items():
            x = values_and_midpoints(dtype)
            options = ["--format", name, "--scale", "1", "--no-saturate"]
            check_rounding(name, dtype, x, *quantize(directory, x, *options))
            beyond = np.linspace(1, 2, 257, dtype=np.float32) * np.float32(ml_dtypes.finfo(dtype).max)
            x = np.concatenate([x, beyond, -beyond, np.array([np.inf, -np.inf, np.nan], np.float32)])
            check_rounding(f"{name}, overflowing", dtype, x, *quantize(directory, x, *options, "--cast", "ml_dtypes"))
        for name, dtype in MICROSCALING.items():
            # The format's largest value in every block makes its scale 1.
            x = values_and_midpoints(dtype)
            x = np.stack([x, np.full_like(x, ml_dtypes.finfo(dtype).max)], axis=1)
            check_rounding(name, dtype, x, *quantize(directory, x, "--recipe", name))


if __name__ == "__main__":
    main()
