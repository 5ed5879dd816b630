"""Runs small convolutional networks in NumPy, so that reading a picture does not have to load torch."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray
from safetensors.numpy import load_file

Features = NDArray[np.float32]  # (rows, columns, channels)
WINDOW_BYTES = 2**19  # unfolded at a time, which keeps them in the processor's cache


class Convolutions:
    """The layers of one network, each with a weight of (kernel, kernel, channels in, channels out) and a bias."""

    def __init__(self, path: Path) -> None:
        self._weights = {name: values.astype(np.float32) for name, values in load_file(path).items()}

    def linear(self, name: str, features: Features, stride: int = 1) -> Features:
        weight = self._weights[f"{name}.weight"]
        kernel, _, _, channels = weight.shape
        windows = _windows(features, kernel, stride)
        matrix = weight.reshape(-1, channels)
        result = np.empty((*windows.shape[:2], channels), np.float32)
        step = max(1, WINDOW_BYTES // windows[0].nbytes)
        for top in range(0, len(windows), step):
            unfolded = windows[top : top + step].reshape(-1, len(matrix))
            np.matmul(unfolded, matrix, out=result[top : top + step].reshape(-1, channels))
        result += self._weights[f"{name}.bias"]
        return result

    def rectified(self, name: str, features: Features, stride: int = 1) -> Features:
        result = self.linear(name, features, stride)
        return np.maximum(result, 0, out=result)


@cache
def load_convolutions(path: Path) -> Convolutions:
    return Convolutions(path)


def _windows(features: Features, kernel: int, stride: int) -> NDArray:
    """Returns a view of the square around each position, with zeros beyond the edges."""
    rows, columns, channels = features.shape
    margin = kernel // 2
    padded = np.zeros((rows + 2 * margin, columns + 2 * margin, channels), np.float32)
    padded[margin : margin + rows, margin : margin + columns] = features
    strides = (*padded.strides[:2], *padded.strides)
    return as_strided(padded, (rows, columns, kernel, kernel, channels), strides)[::stride, ::stride]
