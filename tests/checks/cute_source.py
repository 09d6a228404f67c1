"""Compiles the C++ that Lanescope offers for copying against real CuTe, and compares the offsets.

It also compares the catalogue's MMA atoms with CuTe's traits.
Usage: cute_source.py LANESCOPE_CLI CUTLASS_INCLUDE CUDA_INCLUDE
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent.parent / "data"
PRELUDE = """
#define __host__
#define __device__
#define CUTE_SM90_EXTENDED_MMA_SHAPES_ENABLED
#include <cute/tensor.hpp>
#include <cute/atom/mma_traits_sm100.hpp>
using namespace cute;
template <class L> void offsets(L layout) {
  for (int i = 0; i < size(layout); ++i) printf("%lld ", (long long)layout(i));
  puts("");
}
template <class Op> void atom() {
  using T = MMA_Traits<Op>;
  offsets(typename T::ALayout{}); offsets(typename T::BLayout{}); offsets(typename T::CLayout{});
}
"""


def lanescope(cli: str, *arguments: str) -> Any:
    return json.loads(subprocess.check_output([cli, *arguments, "--json"]))


def sample_layouts(count: int) -> list[str]:
    cases = [
        json.loads(line)
        for name in ("algebra", "swizzle", "pasted")
        for line in (DATA / f"{name}.jsonl").read_text().splitlines()
    ]
    texts = [case.get("expr") or case["text"] for case in cases if "error" not in case]
    return random.sample(texts[:1100], count // 2) + random.sample(texts[1100:], count // 2)


def sample_atoms(cli: str, traits: str) -> list[str]:
    """Every warp-wide atom that this CuTe has, and a sample of wgmma."""
    atoms = lanescope(cli, "atoms", "mma")["atoms"]
    known = [atom for atom in atoms if re.search(rf"\b{atom['name']}\b", traits)]
    # CuTe cannot evaluate its own A layout of these, whose stride has a pair of brackets too many.
    known = [atom for atom in known if not atom["name"].startswith("SM80_16x8x128")]
    warp = [atom["name"] for atom in known if atom["kind"].startswith("mma.sync")]
    wgmma = [atom["name"] for atom in known if atom["kind"] == "wgmma" and "_RS" in atom["name"]]
    majors = "<GMMA::Major::K,GMMA::Major::K>"
    return warp + [
        name + ("" if "_S32" in name else "<>" if "_TN" in name else majors) for name in random.sample(wgmma, 20)
    ]


def main(cli: str, cutlass: str, cuda: str) -> int:
    random.seed(1)
    functions: list[str] = []
    statements: list[str] = []
    expected: list[tuple[str, list[int]]] = []
    for number, text in enumerate(sample_layouts(200)):
        result = lanescope(cli, "layout", text, "--offsets")
        statements.append(f"offsets({result['source']['CuTe C++']});")
        functions.append(f"namespace n{number} {{ {result['source']['CUDA']} }}")
        sizes, step, arguments = result["shape"], 1, []
        for size in sizes:
            arguments.append(f"i / {step} % {size}")
            step *= size
        call = f"(long long)n{number}::element_offset({', '.join(arguments)})"
        statements.append(f'for (int i = 0; i < {step}; ++i) printf("%lld ", {call}); puts("");')
        expected += [(text, result["offsets"]), (f"CUDA for {text}", result["offsets"])]
    traits = "".join(path.read_text() for path in Path(cutlass, "cute/atom").glob("mma_traits_sm*.hpp"))
    for name in sample_atoms(cli, traits):
        statements.append(f"atom<{name}>();")
        for operand in "abc":
            text = f"operand_{operand}({name})"
            expected.append((text, lanescope(cli, "layout", text, "--offsets")["offsets"]))

    with tempfile.TemporaryDirectory() as directory:
        source = PRELUDE + "\n".join(functions) + "\nint main() {\n" + "\n".join(statements) + "\n}\n"
        includes = [f"-I{path}" for path in (cutlass, cuda, f"{cuda}/cccl")]
        compiler = ["g++", "-std=c++17", "-w", *includes, "-x", "c++", "-", "-o", f"{directory}/check"]
        subprocess.run(compiler, input=source, text=True, check=True)
        lines = subprocess.check_output([f"{directory}/check"], text=True).splitlines()
    wrong = [text for (text, offsets), line in zip(expected, lines, strict=True) if list(map(int, line.split())) != offsets]
    print(f"{len(expected) - len(wrong)} of {len(expected)} agree with CuTe", *wrong, sep="\n")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
