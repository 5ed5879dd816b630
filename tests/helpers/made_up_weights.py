"""Weights are too large to keep as samples, so a sample lists their names and shapes, and this fills them in."""

import gzip
import json
import math
import zlib

import numpy as np
from safetensors.numpy import save_file


def fill_in_weights(folder):
    """Write each file that `tensors.json.gz` lists. Every computer gets the same bytes."""
    for file, tensors in json.loads(gzip.decompress((folder / "tensors.json.gz").read_bytes())).items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        save_file({name: _tensor(name, **stated) for name, stated in tensors.items()}, folder / file)
    return folder


def _tensor(name, shape, dtype, values=None):
    if values is not None:
        return np.array(values, dtype).reshape(shape)
    noise = np.random.RandomState(zlib.crc32(name.encode())).randint(-100, 101, shape, np.int8) / 100
    if name.endswith(("exp_avg_sq", "running_var")):
        return np.array(1 + noise / 2, dtype)
    if len(shape) > 1:
        return np.array(noise * math.sqrt(4 / math.prod(shape[1:])), dtype)
    return np.array(noise / 10 + (not name.endswith(("bias", "mean"))), dtype)
