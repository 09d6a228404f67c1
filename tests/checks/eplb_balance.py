"""Compares `popcount --placement` with DeepSeek's EPLB on synthetic counts.

Usage: eplb_balance.py LANESCOPE_CLI EPLB_DIRECTORY. Needs torch, and eplb.py from deepseek-ai/EPLB.
"""

import json
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import torch

# Experts, redundant experts, ranks, nodes and groups.
CASES = [
    (8, 0, 4, 1, 1),
    (8, 4, 4, 1, 1),
    (12, 4, 8, 2, 4),
    (64, 8, 8, 1, 1),
    (64, 16, 16, 2, 8),
    (128, 0, 8, 1, 1),
    (128, 16, 48, 1, 1),
    (256, 32, 32, 4, 8),
    (256, 32, 32, 1, 1),
    (256, 32, 144, 18, 8),
    (256, 64, 320, 1, 1),
]
LAYER_COUNT = 58


def compute_largest_loads(counts: torch.Tensor, placement: torch.Tensor, rank_count: int) -> torch.Tensor:
    copy_counts = torch.zeros_like(counts).scatter_add(1, placement, torch.ones_like(placement))
    assert copy_counts.min() >= 1
    loads = (counts.double() / copy_counts).gather(1, placement)
    return loads.view(len(counts), rank_count, -1).sum(-1).amax(-1)


def main() -> None:
    sys.path.insert(0, sys.argv[2])
    eplb = import_module("eplb")
    torch.manual_seed(1)
    worse_count = 0
    for expert_count, redundant_count, rank_count, node_count, group_count in CASES:
        for mean in (5, 5000):
            skews = torch.linspace(0.1, 1.5, LAYER_COUNT)[:, None]
            counts = (mean * torch.exp(skews * torch.randn(LAYER_COUNT, expert_count))).long()
            start = time.perf_counter()
            theirs = eplb.rebalance_experts(counts, expert_count + redundant_count, group_count, node_count, rank_count)
            their_seconds = time.perf_counter() - start
            with tempfile.TemporaryDirectory() as directory:
                source, output = Path(directory, "counts.json"), Path(directory, "placement.json")
                source.write_text(json.dumps({"logical_count": counts.tolist()}))
                options = f"--ranks {rank_count} --redundant {redundant_count} --nodes {node_count} --groups {group_count}"
                command = [sys.argv[1], "popcount", str(source), "--placement", str(output), *options.split()]
                start = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True)
                our_seconds = time.perf_counter() - start
                ours = torch.tensor(json.loads(output.read_text())["physical_to_logical_map"])
            ratios = compute_largest_loads(counts, ours, rank_count) / compute_largest_loads(counts, theirs[0], rank_count)
            worse_count += int((ratios > 1 + 1e-9).sum())
            print(
                f"{expert_count} experts of mean {mean}, {options}: largest load over EPLB's {ratios.mean():.4f}, "
                f"at most {ratios.max():.4f}; {our_seconds:.3f} s against {their_seconds:.3f} s"
            )
    sys.exit(f"{worse_count} layers are less balanced than under EPLB" if worse_count else 0)


if __name__ == "__main__":
    main()
