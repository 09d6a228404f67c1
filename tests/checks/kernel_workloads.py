"""Launches kernels on a GPU, for nsight_compute.py to capture and to profile.

Usage: kernel_workloads.py corpus | torch | operators | models
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

CORPUS = Path(__file__).parent.parent / "data" / "kernels"


def compile_cubin(name: str, output_directory: Path) -> Path:
    cubin = output_directory / name
    source = CORPUS / name.replace(".cubin", ".cu")
    if source.exists():
        command = ["nvcc", "-std=c++17", "-O3", "-arch=sm_90", "-lineinfo", "-cubin", str(source)]
    else:
        command = ["ptxas", "-arch=sm_90a", "-lineinfo", str(source.with_suffix(".ptx"))]
    if not cubin.exists():
        subprocess.run([*command, "-o", str(cubin)], check=True)
    return cubin


def launch_corpus() -> None:
    import cupy

    def make_argument(text: str) -> Any:
        kind, _, value = text.partition(":")
        if kind == "ptr":
            return cupy.zeros(1 << 27, cupy.uint8)
        return {"i32": cupy.int32, "i64": cupy.int64, "f32": cupy.float32}[kind](value)

    with tempfile.TemporaryDirectory() as directory:
        for line in (CORPUS / "launches.jsonl").read_text().splitlines():
            launch = json.loads(line)
            module = cupy.RawModule(path=str(compile_cubin(launch["cubin"], Path(directory))))
            kernel = module.get_function(launch["kernel"])
            kernel.max_dynamic_shared_size_bytes = launch["shared_bytes"]
            arguments = tuple(map(make_argument, launch["arguments"]))
            kernel(tuple(launch["grid"]), tuple(launch["block"]), arguments, shared_mem=launch["shared_bytes"])
            cupy.cuda.Device().synchronize()


def make_tensor(*shape: int, dtype: str = "float32") -> Any:
    import torch

    return torch.randn(shape).to(getattr(torch, dtype)).cuda()


def launch_torch() -> None:
    import torch
    from torch.nn import functional
    from torch.nn.attention import SDPBackend, sdpa_kernel

    query = make_tensor(2, 4, 384, 64, dtype="float16").requires_grad_()
    for backend in (SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION):
        with sdpa_kernel(backend):
            output = functional.scaled_dot_product_attention(query, query, query, is_causal=True)
            output.backward(output.detach())
    x = make_tensor(300, 768).requires_grad_()
    weight = make_tensor(768).requires_grad_()
    functional.layer_norm(x, (768,), weight, weight).backward(x.detach())
    for dtype in ("float32", "float16", "float64"):
        make_tensor(512, 384, dtype=dtype) @ make_tensor(384, 640, dtype=dtype)
    x = x.detach()
    x.softmax(1), x.sum(0), x.t().contiguous(), x.cumsum(1), x.sort(1), torch.histc(x)
    torch.cuda.synchronize()


def launch_operators() -> None:
    import torch
    from torch.nn import functional

    x = make_tensor(200, 1000)
    image = make_tensor(4, 16, 30, 34)
    x.log_softmax(0), x.amax(1), x.var(1), x.norm(), x.cumprod(0), x.flip(1), x.roll(3, 1), x.tril()
    torch.cat([x, x[:, :77]], 1), x.argmax(1), x.flatten().cumsum(0), x @ x[0], x.half(), x.cummax(1)
    functional.gelu(x), functional.dropout(x), functional.rms_norm(x, (1000,)), functional.glu(x)
    make_tensor(16, 9000).softmax(1)
    functional.avg_pool2d(image, 3), functional.max_pool2d(image, 2), functional.adaptive_avg_pool2d(image, 7)
    functional.group_norm(image, 4), functional.unfold(image, 3), functional.pad(image, (2, 2, 2, 2), "reflect")
    functional.interpolate(image, scale_factor=2), functional.interpolate(image, scale_factor=1.5, mode="bilinear")
    functional.conv2d(image, make_tensor(16, 1, 3, 3), groups=16), functional.conv2d(image, make_tensor(32, 16, 3, 3))
    functional.batch_norm(image, None, None, training=True)
    torch.bmm(make_tensor(6, 70, 50), make_tensor(6, 50, 90)), torch.fft.rfft(make_tensor(64, 1024))
    torch.cuda.synchronize()


def launch_models() -> None:
    import torch
    from torch.nn import functional

    image = make_tensor(3, 24, 20, 22).requires_grad_()
    layers = [
        torch.nn.Conv2d(24, 40, 3, padding=1),
        torch.nn.BatchNorm2d(40),
        torch.nn.AvgPool2d(2),
        torch.nn.ConvTranspose2d(40, 16, 2, stride=2),
        torch.nn.GroupNorm(4, 16),
        torch.nn.Upsample(scale_factor=2, mode="bicubic"),
        torch.nn.Softmax(1),
    ]
    torch.nn.Sequential(*layers).cuda()(image).square().mean().backward()
    torch.nn.GRU(50, 70).cuda()(make_tensor(3, 9, 50))
    for dtype in ("float16", "bfloat16"):
        make_tensor(130, 250, dtype=dtype) @ make_tensor(250, 78, dtype=dtype)
    query = make_tensor(1, 3, 200, 96, dtype="bfloat16")
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
        functional.scaled_dot_product_attention(query, query, query)
    x = make_tensor(300, 520)
    torch.compile(lambda a: (functional.layer_norm(a, (520,)).t().contiguous(), a.sum(0), a.softmax(1)))(x)
    torch.cuda.synchronize()


if __name__ == "__main__":
    workloads = {"corpus": launch_corpus, "torch": launch_torch, "operators": launch_operators, "models": launch_models}
    workloads[sys.argv[1]]()
