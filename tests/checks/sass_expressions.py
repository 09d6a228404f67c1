"""Compares the executor with g++ on random integer expressions that nvcc compiles. It needs no GPU.

Usage: sass_expressions.py LANESCOPE_CLI [SEED [ARCHITECTURE...]]

Each line of the kernel stores only where its expression differs from the host's value, so every store must count
no sector.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

EXPRESSION_COUNT = 150
TYPES = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 32, 64)]
PRELUDE = """#include <cstdint>
#include <cstdio>
#ifndef __CUDACC__
#define __device__
int __popc(unsigned x) { return __builtin_popcount(x); }
int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
int __ffs(int x) { return __builtin_ffs(x); }
#endif
using U = uint64_t;
template <class T> __device__ T divide(T a, T b) { return b == 0 || b == T(-1) ? a : T(a / b); }
template <class T> __device__ T modulo(T a, T b) { return b == 0 || b == T(-1) ? a : T(a % b); }
template <class T> __device__ T minimum(T a, T b) { return a < b ? a : b; }
template <class T> __device__ T maximum(T a, T b) { return a < b ? b : a; }
"""
SIGNATURE = "int t, int32_t a, int64_t b"
ARGUMENTS = {"i32": -123456789, "i64": 0x1234_5678_9ABC_DEF1}


def make_expression(depth: int) -> str:
    kind = random.choice(TYPES)
    if depth == 0:
        constant = random.choice([1, 3, 7, 18, 32, 255, 1000, 65537, 0x7FFFFFFF])
        return f"{kind}({random.choice(['t', 't', '(t - 16)', '(U(t) * a)', '(U(t) * b)', 'a', 'b', str(constant)])})"
    x, y = (f"{kind}({make_expression(depth - 1)})" for _ in range(2))
    shift = f"({y} & {63 if '64' in kind else 31})"
    forms = [f"U({x}) {operator} U({y})" for operator in "+-*&|^"]
    forms += [f"{name}({x}, {y})" for name in ("divide", "modulo", "minimum", "maximum")]
    forms += [f"{x} >> {shift}", f"U({x}) << {shift}", f"{x} >> {random.randrange(8)}", f"~{x}", f"-U({x})"]
    forms += [f"{x} {random.choice(['<', '<=', '==', '!='])} {y} ? t : a", f"({x} < {y}) != (t > 9 && a < t)"]
    forms += [f"{random.choice(['__popc', '__clz', '__ffs'])}({x})", f"int(float(int16_t({x})) * 0.37f)"]
    return f"{kind}({random.choice(forms)})"


def check_expressions(cli: str, directory: Path, architectures: list[str]) -> bool:
    expressions = [make_expression(random.randint(1, 3)) for _ in range(EXPRESSION_COUNT)]
    prints = "".join(f'printf("%lu\\n", U({text}));' for text in expressions)
    calls = f"for (int t = 0; t < 32; ++t) print(t, {', '.join(map(str, ARGUMENTS.values()))});"
    (directory / "host.cpp").write_text(f"{PRELUDE}void print({SIGNATURE}) {{ {prints} }} int main() {{ {calls} }}")
    subprocess.run(["g++", "-w", "host.cpp", "-o", "host"], cwd=directory, check=True)
    values = subprocess.check_output([directory / "host"], text=True).split()
    np.save(directory / "expected.npy", np.array(list(map(int, values)), dtype=np.uint64))
    checks = [
        f"if (U({text}) != expected[t * {EXPRESSION_COUNT} + {index}]) output[{index}] = 1;"
        for index, text in enumerate(expressions)
    ]
    header = "__global__ void k(volatile int* output, const U* expected, int32_t a, int64_t b) { int t = threadIdx.x;"
    source = [*PRELUDE.splitlines(), header, *checks, "}"]
    (directory / "k.cu").write_text("\n".join(source))
    arguments = ["ptr", f"ptr:{directory}/expected.npy", *(f"{kind}:{value}" for kind, value in ARGUMENTS.items())]
    wrong_count = 0
    for architecture in architectures:
        command = [cli, "analyze", str(directory / "k.cu"), "--grid=1", "--block=32", "--json", "--arch", architecture]
        result = json.loads(subprocess.check_output([*command, *(f"--arg={text}" for text in arguments)]))
        stores = [access for access in result["instructions"] if access["opcode"].startswith("STG")]
        wrong = [access for access in stores if access["sectors"]]
        unknown = [access["reason"] for access in stores if access["data_dependent"]]
        print(f"{architecture}: {len(stores)} expressions, {len(wrong)} wrong, {len(unknown)} unknown")
        for line in [source[access["line"] - 1] for access in wrong] + unknown[:5]:
            print(f"  {line}")
        wrong_count += len(wrong)
    return wrong_count == 0


if __name__ == "__main__":
    random.seed(int(sys.argv[2]) if sys.argv[2:] else 1)
    with tempfile.TemporaryDirectory() as temporary:
        architecture_names = sys.argv[3:] or ["sm_80", "sm_90", "sm_100", "sm_120"]
        sys.exit(0 if check_expressions(sys.argv[1], Path(temporary), architecture_names) else 1)
