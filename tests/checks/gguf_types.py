"""Writes one synthetic tensor of each GGUF block type, and gguf-py's dequantization of each.

Usage: gguf_types.py OUTPUT_DIRECTORY [BLOCKS_PER_TYPE]. Needs numpy, gguf and safetensors.
`lanescope-cli scan DIRECTORY/types.gguf --against DIRECTORY/types.expected.safetensors` must give inf dB for each.
"""

import sys
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import save_file


def main() -> None:
    directory = Path(sys.argv[1])
    block_count = int(sys.argv[2]) if len(sys.argv) > 2 else 6
    generator = np.random.default_rng(1)
    writer = gguf.GGUFWriter(directory / "types.gguf", "llama")
    expected = {}
    for block_type, (block_size, byte_count) in gguf.GGML_QUANT_SIZES.items():
        if block_size == 1:
            continue
        blocks = generator.integers(0, 256, (2 * block_count + 16, byte_count), dtype=np.uint8)
        try:
            with np.errstate(all="ignore"):
                values = gguf.dequantize(blocks, block_type)
        except NotImplementedError:
            continue
        rows = np.flatnonzero(np.isfinite(values).all(axis=1))[:block_count]
        name = block_type.name.lower()
        writer.add_tensor(name, blocks[rows].reshape(2, -1), raw_dtype=block_type)
        expected[name] = values[rows].reshape(2, -1).astype(np.float32)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    save_file(expected, directory / "types.expected.safetensors")


if __name__ == "__main__":
    main()
