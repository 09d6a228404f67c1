"""Compares `lanescope-cli analyze` with Nsight Compute's counters, instruction by instruction. It needs a GPU.

Usage: nsight_compute.py LANESCOPE_CLI OUTPUT_DIRECTORY [PROGRAM ARGUMENT...]

It captures the program, and then runs it again under `ncu`. With no program, it compares what an earlier run left
in the directory, which needs no GPU. kernel_workloads.py has programs.
"""

import csv
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

COUNTERS = {
    "executed": "Instructions Executed",
    "wavefronts": "L1 Wavefronts Shared",
    "sectors": "L2 Theoretical Sectors Global",
}
INSTRUCTION_BYTES = 16

Rows = list[dict[str, str]]


def record_program(cli: str, directory: Path, program: list[str]) -> None:
    subprocess.run([cli, "capture", "--output", directory / "capture", "--", *program], check=True)
    report = directory / "profile.ncu-rep"
    subprocess.run(["ncu", "--section", "SourceCounters", "-o", report, *program], check=True, capture_output=True)
    options = ["--page", "source", "--csv", "--print-source", "sass", "--print-kernel-base", "mangled"]
    (directory / "counters.csv").write_bytes(subprocess.check_output(["ncu", "-i", report, *options]))


def read_counters(path: Path) -> dict[str, list[Rows]]:
    """Returns the rows of each launch, by kernel name and occurrence."""
    tables: list[tuple[str, Rows]] = []
    heading: list[str] = []
    for row in csv.reader(path.read_text().splitlines()):
        if row[0] == "Kernel Name":
            tables.append((row[1], []))
        elif row[0] == "Address":
            heading = row
        else:
            tables[-1][1].append(dict(zip(heading, row)))
    launches = defaultdict(list)
    is_repeat = False
    for index, table in enumerate(tables):
        # ncu prints a launch that has line information twice.
        is_repeat = not is_repeat and index > 0 and table == tables[index - 1]
        if not is_repeat:
            launches[table[0]].append(table[1])
    return launches


def find_rows(tables: list[Rows], launch: dict[str, Any]) -> Rows:
    """Returns the launch's rows, or none unless they have its opcodes at its offsets."""
    rows = tables[launch["occurrence"]] if launch["occurrence"] < len(tables) else []
    opcodes = {access["offset"] // INSTRUCTION_BYTES: access["opcode"] for access in launch["instructions"]}
    is_same_code = all(index < len(rows) and opcode in rows[index]["Source"] for index, opcode in opcodes.items())
    return rows if is_same_code else []


def compare_counts(cli: str, directory: Path) -> bool:
    counters = read_counters(directory / "counters.csv")
    result = json.loads(subprocess.check_output([cli, "analyze", directory / "capture", "--json"]))
    equal_total = unknown_total = different_total = 0
    for launch in result.get("launches", [result]):
        if "error" in launch:
            print(f"{launch['kernel'][:70]}: {launch['error']}")
            different_total += 1
            continue
        rows = find_rows(counters[launch["kernel"]], launch)
        if not rows:
            print(f"{launch['kernel'][:70]}: skipped, as ncu's run launched other code, as an autotuner may")
            continue
        unknown = [access for access in launch["instructions"] if access["data_dependent"]]
        differences = []
        for access in launch["instructions"]:
            row = rows[access["offset"] // INSTRUCTION_BYTES]
            measured = {key: int(row.get(name, "0").replace("-", "0")) for key, name in COUNTERS.items()}
            predicted = {key: access[key] or 0 for key in COUNTERS}
            if not access["data_dependent"] and predicted != measured:
                differences.append(f"  {access['offset']:#x} {row['Source'].strip()}: {predicted}, ncu {measured}")
        equal_count = len(launch["instructions"]) - len(unknown) - len(differences)
        hazard_count = len(launch["races"]) + len(launch["hazards"])
        print(
            f"{launch.get('launch', 0)} {launch['kernel'][:70]}: {equal_count} equal, {len(differences)} differ, "
            f"{len(unknown)} data-dependent, {hazard_count} hazards{', sampled' if launch['sampled'] else ''}"
        )
        for line in differences[:3] + sorted({f"  {access['reason']}" for access in unknown})[:3]:
            print(line)
        equal_total += equal_count
        unknown_total += len(unknown)
        different_total += len(differences)
    print(f"In all: {equal_total} equal, {different_total} differ, {unknown_total} data-dependent")
    return different_total == 0


if __name__ == "__main__":
    if sys.argv[3:]:
        record_program(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
    sys.exit(0 if compare_counts(sys.argv[1], Path(sys.argv[2])) else 1)
