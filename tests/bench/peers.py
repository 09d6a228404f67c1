"""Times other libraries on the work that `lanescope bench` times.

python3 tests/bench/peers.py torch    # needs a GPU
python3 tests/bench/peers.py cub      # needs a GPU and CuPy, through which it calls CUB
python3 tests/bench/peers.py numpy    # needs ml_dtypes
python3 tests/bench/peers.py cute     # needs g++, with the headers of CUTLASS and CUDA in CPATH
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

E4M3_MAX = 448.0
# The largest magnitude that still rounds to E4M3_MAX.
E4M3_UNCLIPPED = 464.0
SCALE = 2.9 / E4M3_MAX

CUTE_OFFSETS = r"""
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cute/tensor.hpp>
#include <vector>

int main(int argc, char**) {
  using namespace cute;
  const int side = 1024 * argc;  // Known only at run time, as a pasted layout is.
  const auto layout = composition(Swizzle<3, 3, 3>{}, make_layout(make_shape(side, side), make_stride(side, 1)));
  std::vector<long> offsets(side * side);
  std::vector<double> times;
  for (int run = 0; run < 21; ++run) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < side * side; ++i) offsets[i] = layout(i);
    asm volatile("" : : "r"(offsets.data()) : "memory");
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  std::printf("%-56s%10.3f ms\n", "all offsets of a swizzled 1024x1024 layout: CuTe C++", times[10]);
}
"""


def show(name: str, call: Callable[[], object], wait: Callable[[], None] = lambda: None) -> None:
    """Prints the median time of the whole call, after one run that warms it up."""
    times = []
    for _ in range(12):
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    print(f"{name:<56}{statistics.median(times[1:]) * 1e3:10.3f} ms", flush=True)


def time_numpy() -> None:
    np = import_module("numpy")
    e4m3 = import_module("ml_dtypes").float8_e4m3fn
    x = np.random.default_rng(1).standard_normal(1 << 24, dtype=np.float32)

    def report() -> object:
        scaled = x * np.float32(1 / SCALE)
        codes = np.clip(scaled, -E4M3_MAX, E4M3_MAX).astype(e4m3)
        restored = codes.astype(np.float32) * np.float32(SCALE)
        error = restored - x
        return (
            np.square(error).sum(dtype=np.float64),
            np.square(x).sum(dtype=np.float64),
            np.abs(error).max(),
            np.abs(x).max(),
            np.count_nonzero(np.abs(scaled) > E4M3_UNCLIPPED),
            np.count_nonzero((x != 0) & (restored == 0)),
            np.bincount(codes.view(np.uint8), minlength=256),
        )

    show("error report, e4m3, 2^24 f32: numpy", report)


def time_torch() -> None:
    torch = import_module("torch")
    timed = partial(show, wait=torch.cuda.synchronize)

    def report(values: Any) -> object:
        x = values.float()
        scaled = x * (1 / SCALE)
        codes = scaled.clamp(-E4M3_MAX, E4M3_MAX).to(torch.float8_e4m3fn)
        restored = codes.float() * SCALE
        error = restored - x
        return (
            error.square().sum(),
            x.square().sum(),
            error.abs().max(),
            x.abs().max(),
            (scaled.abs() > E4M3_UNCLIPPED).sum(),
            ((x != 0) & (restored == 0)).sum(),
            torch.bincount(codes.view(torch.uint8), minlength=256),
        )

    def mxfp4_sums(values: Any) -> object:
        x = values.float().view(-1, 32)
        scale = torch.exp2(torch.floor(torch.log2(x.abs().amax(1, keepdim=True))) - 2)
        scaled = (x / scale).clamp(-6, 6)
        step = torch.where(scaled.abs() < 2, 0.5, torch.where(scaled.abs() < 4, 1.0, 2.0))
        error = torch.round(scaled / step) * step * scale - x
        return error.square().sum(), x.square().sum()

    def route(scores: Any) -> object:
        return torch.bincount(scores.topk(4).indices.flatten(), minlength=128)

    f32 = torch.randn(1 << 28, device="cuda")
    bf16 = f32.bfloat16()
    for name, work, data in (
        ("error report, e4m3, 2^28 f32", report, f32),
        ("error report, e4m3, 2^28 bf16", report, bf16),
        ("error sums, mxfp4, 2^28 bf16", mxfp4_sums, bf16),
    ):
        timed(f"{name}: eager", partial(work, data))
        timed(f"{name}: compiled", partial(torch.compile(work, dynamic=False), data))
    timed("top-4 and expert counts, 2^20 x 128 bf16: eager", partial(route, bf16[: 1 << 27].view(-1, 128)))
    timed("sum of each 32, 2^28 f32: eager", lambda: f32.view(-1, 32).sum(1))
    timed("sum of all, 2^28 f32: eager", f32.sum)
    timed("copy 1 GiB from pinned memory to the GPU", partial(f32.copy_, f32.cpu().pin_memory()))


def time_cub() -> None:
    os.environ["CUPY_ACCELERATORS"] = "cub"
    cupy = import_module("cupy")
    x = cupy.random.standard_normal(1 << 28, dtype=cupy.float32)
    wait = cupy.cuda.Device().synchronize
    show("sum of each 32, 2^28 f32: DeviceSegmentedReduce", lambda: x.reshape(-1, 32).sum(1), wait)
    show("sum of all, 2^28 f32: DeviceReduce", x.sum, wait)


def time_cute() -> None:
    with tempfile.TemporaryDirectory() as directory:
        program = f"{directory}/offsets"
        build = ["g++", "-std=c++17", "-O3", "-march=native", "-w", "-xc++", "-", "-o", program]
        subprocess.run(build, input=CUTE_OFFSETS, text=True, check=True)
        subprocess.run([program], check=True)


def main() -> None:
    peers = {"numpy": time_numpy, "torch": time_torch, "cub": time_cub, "cute": time_cute}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", choices=peers)
    peers[parser.parse_args().peer]()


if __name__ == "__main__":
    main()
