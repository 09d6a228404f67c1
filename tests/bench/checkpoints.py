"""Checks `scan --against` with each format's own library, and times both.

Usage: checkpoints.py LANESCOPE_CLI ORIGINAL_DIRECTORY CHECKPOINT...

A checkpoint is a .gguf file, or a directory that llm-compressor, bitsandbytes or torchao wrote. The library's time is
that of loading, dequantizing and comparing in float32, without Python's start and imports; ours is the whole process.
Each is the best of three. "agreement" is the lowest SQNR of our decoding against the library's.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

Weights = Iterator[tuple[str, torch.Tensor]]


def group_parts(path: Path, marker: str) -> Iterator[tuple[str, dict[str, torch.Tensor]]]:
    """Each module that has a tensor named `marker`, with its tensors."""
    modules: dict[str, dict[str, torch.Tensor]] = {}
    for name, tensor in load_file(path / "model.safetensors").items():
        module, _, leaf = name.partition(".weight.")
        module, leaf = (module, "weight." + leaf) if leaf else name.rsplit(".", 1)
        modules.setdefault(module, {})[leaf] = tensor
    return ((module, parts) for module, parts in modules.items() if marker in parts)


def decode_compressed_tensors(path: Path, config: dict, is_exact: bool) -> Weights:
    library = import_module("compressed_tensors")
    scheme_class = import_module("compressed_tensors.quantization").QuantizationScheme
    scheme = scheme_class(**next(iter(config["config_groups"].values())))
    compressor = library.BaseCompressor.get_value_from_registry(config["format"])
    for module, parts in group_parts(path, "weight_scale"):
        if is_exact and parts["weight_scale"].dtype == torch.bfloat16:
            parts["weight_scale"] = parts["weight_scale"].float()
        yield module + ".weight", compressor.decompress(parts, scheme)["weight"]


def decode_bitsandbytes(path: Path, config: dict, is_exact: bool) -> Weights:
    library = import_module("bitsandbytes.functional")
    for module, parts in group_parts(path, "SCB" if config["load_in_8bit"] else "weight.absmax"):
        codes = parts.pop("weight")
        if config["load_in_8bit"]:
            yield module + ".weight", library.int8_vectorwise_dequant(codes, parts["SCB"])
            continue
        state = library.QuantState.from_dict(parts, torch.device("cpu"))
        if is_exact:
            state.dtype = torch.float32
        yield module + ".weight", library.dequantize_4bit(codes, state)


def decode_torchao(path: Path, _config: dict, is_exact: bool) -> Weights:
    library = import_module("torchao.prototype.safetensors.safetensors_support")
    with safe_open(path / "model.safetensors", "pt") as file:
        metadata = file.metadata()
    tensors, _ = library.unflatten_tensor_state_dict(load_file(path / "model.safetensors"), metadata)
    for name, tensor in tensors.items():
        if hasattr(tensor, "qdata"):
            if is_exact:
                tensor = tensor.to(torch.float32)
                yield name, tensor.dequantize(*([] if hasattr(tensor, "target_dtype") else [torch.float32]))
            else:
                yield name, tensor.dequantize()


def decode_gguf(path: Path, original_names: list[str]) -> Weights:
    gguf = import_module("gguf")
    reader = gguf.GGUFReader(path)
    name_map = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, reader.fields["llama.block_count"].contents())
    names = {name_map.get_name(name, (".weight",)): name for name in original_names}
    for tensor in reader.tensors:
        values = torch.from_numpy(gguf.dequantize(tensor.data, tensor.tensor_type).copy())
        for module, key in (("attn_q.", "head_count"), ("attn_k.", "head_count_kv")):
            if module in tensor.name:
                head_count = reader.fields["llama.attention." + key].contents()
                values = values.view(head_count, -1, 2, values.shape[1]).transpose(1, 2).reshape(values.shape)
        if values.ndim == 2:
            yield names[tensor.name], values


def decode_weights(path: Path, original_names: list[str], is_exact: bool) -> Weights:
    if path.suffix == ".gguf":
        return decode_gguf(path, original_names)
    config = json.loads((path / "config.json").read_text())["quantization_config"]
    decoders = {
        "compressed-tensors": decode_compressed_tensors,
        "bitsandbytes": decode_bitsandbytes,
        "torchao": decode_torchao,
    }
    return decoders[config["quant_method"]](path, config, is_exact)


def compare_with_library(path: Path, original: Path) -> list[float]:
    originals = load_file(original / "model.safetensors")
    ratios = []
    decoded = set()
    for name, values in decode_weights(path, list(originals), is_exact=False):
        expected = originals[name].float()
        ratios.append(float(expected.square().sum() / (values.float() - expected).square().sum()))
        decoded.add(name)
    if path.is_dir():
        # The matrices that were not quantized, which a scan compares too.
        for name, values in load_file(path / "model.safetensors").items():
            if name in originals and name not in decoded and values.ndim == 2:
                expected = originals[name].float()
                ratios.append(float(expected.square().sum() / (values.float() - expected).square().sum()))
    return ratios


def run_scan(program: str, path: Path, original: Path) -> list[dict]:
    command = [program, "scan", str(path), "--against", str(original), "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["tensors"]


def measure_seconds(work: Callable[[], object]) -> float:
    durations = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        durations.append(time.perf_counter() - start)
    return min(durations)


def main() -> None:
    program, original = sys.argv[1], Path(sys.argv[2])
    original_names = list(load_file(original / "model.safetensors"))
    for path in map(Path, sys.argv[3:]):
        decoded = {name: x.float().contiguous() for name, x in decode_weights(path, original_names, is_exact=True)}
        with tempfile.NamedTemporaryFile(suffix=".safetensors") as file:
            save_file(decoded, file.name)
            rows = run_scan(program, path, Path(file.name))
        assert {row["name"] for row in rows} == set(decoded)
        del decoded
        theirs = measure_seconds(partial(compare_with_library, path, original))
        ours = measure_seconds(partial(run_scan, program, path, original))
        print(
            f"{path.name}: {len(rows)} weights, agreement {float(rows[0]['sqnr_db']):.1f} dB; "
            f"library {theirs:.3f} s, Lanescope {ours:.3f} s, {theirs / ours:.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()
