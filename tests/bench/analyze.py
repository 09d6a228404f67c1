"""Times `analyze` on each launch of tests/data/kernels, with the disassembly cached, as the best of five.

Usage: analyze.py LANESCOPE_CLI [CUXRAY]

Given cuxray, it also times `cuxray report` on the same kernel.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "checks"))
from kernel_workloads import CORPUS, compile_cubin


def time_command(command: list[str], run_count: int) -> float:
    durations = []
    for _ in range(run_count + 1):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        durations.append(time.perf_counter() - start)
    return min(durations[1:])


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        for line in (CORPUS / "launches.jsonl").read_text().splitlines():
            launch = json.loads(line)
            cubin = str(compile_cubin(launch["cubin"], Path(directory)))
            command = [sys.argv[1], "analyze", cubin, "--kernel", launch["kernel"]]
            command += [f"--{key.replace('_', '-')}={launch[key]}" for key in ("grid", "block", "shared_bytes")]
            command += [f"--arg={argument}" for argument in launch["arguments"]]
            report = f"{launch['name']:24}{time_command(command, 5) * 1000:8.1f} ms"
            if sys.argv[2:]:
                threads = ",".join(map(str, launch["block"]))
                peer = [sys.argv[2], "report", cubin, "--kernel", launch["kernel"], "--threads", threads, "--no-cache"]
                report += f"   cuxray {time_command(peer, 1) * 1000:8.1f} ms, {time_command(peer[:-1], 2) * 1000:.1f} cached"
            print(report, flush=True)


if __name__ == "__main__":
    main()
