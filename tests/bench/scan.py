"""Times `lanescope-cli scan` on synthetic bf16 checkpoints in the page cache.

python3 tests/bench/scan.py build/bin/lanescope-cli cuda cpu    # needs numpy, and 9 GB of temporary space
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

Shapes = list[tuple[int, int]]

LAYER: Shapes = [(1, 4096)] * 2 + [(14336, 4096)] * 3 + [(4096, 4096)] * 2 + [(1024, 4096)] * 2
CHECKPOINTS: dict[str, Shapes] = {
    "128 tensors of 64 MiB": [(4096, 8192)] * 128,
    "2 embeddings and 16 layers": [(128256, 4096)] * 2 + LAYER * 16,
    "2,048 experts of 3 MiB": [(768, 2048)] * 2048,
}


def write_checkpoint(path: Path, shapes: Shapes) -> None:
    np = import_module("numpy")
    floats = np.random.default_rng(1).standard_normal(1 << 25, dtype=np.float32)
    values = memoryview((floats.view(np.uint32) >> 16).astype(np.uint16).tobytes())
    header = {}
    size = 0
    for index, (rows, columns) in enumerate(shapes):
        end = size + 2 * rows * columns
        header[f"t{index:05}"] = {"dtype": "BF16", "shape": [rows, columns], "data_offsets": [size, end]}
        size = end
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        while size > 0:
            size -= file.write(values[:size])
        os.fsync(file.fileno())


def read_on_all_cores(path: Path) -> None:
    cores = len(os.sched_getaffinity(0))
    step = 4 << 20

    def read(core: int) -> None:
        buffer = bytearray(step)
        with path.open("rb") as file:
            for offset in range(core * step, path.stat().st_size, cores * step):
                os.preadv(file.fileno(), [buffer], offset)

    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(read, range(cores)))


def median_seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("backends", nargs="+", choices=["cpu", "cuda"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "model.safetensors")

        def scan_seconds(backend: str) -> float:
            command = [arguments.program, "scan", path, "--backend", backend]
            return median_seconds(partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True))

        write_checkpoint(path, [(8, 8)])
        starts = {backend: scan_seconds(backend) for backend in arguments.backends}
        for name, shapes in CHECKPOINTS.items():
            write_checkpoint(path, shapes)
            size = path.stat().st_size / 1e9
            print(f"{name}, {size:.1f} GB: a plain read moves {size / median_seconds(partial(read_on_all_cores, path)):.0f} GB/s")
            for backend, start in starts.items():
                seconds = scan_seconds(backend)
                print(f"  {backend:5}{seconds:.3f} s; {size / (seconds - start):.1f} GB/s after a start of {start:.3f} s", flush=True)


if __name__ == "__main__":
    main()
