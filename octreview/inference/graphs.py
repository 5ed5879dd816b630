"""CUDA graphs: one launch in place of the hundreds that would otherwise leave a GPU waiting for Python."""

from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")
WARM_UP_CALLS = 3


class Replayed(Generic[Result]):
    """`work` on CUDA tensors whose shapes never change. The first calls run as they are, and the next is recorded.

    A result is valid only until the next call. Work that cannot be recorded goes on running as it is.
    """

    def __init__(self, work: Callable[..., Result]) -> None:
        self._work, self._calls = work, 0
        self._recording: tuple[torch.cuda.CUDAGraph, list[Tensor], Result] | None = None

    @property
    def recorded(self) -> bool:
        return self._recording is not None

    def __call__(self, *inputs: Tensor) -> Result:
        self._calls += 1
        with torch.cuda.device(inputs[0].device):
            if self._calls <= WARM_UP_CALLS:
                return self._aside(inputs)
            if self._calls == WARM_UP_CALLS + 1:
                self._record([each.clone() for each in inputs])
            if self._recording is None:
                return self._work(*inputs)
            graph, places, result = self._recording
            for place, each in zip(places, inputs, strict=True):
                place.copy_(each)
            graph.replay()
            return result

    def _aside(self, inputs: tuple[Tensor, ...]) -> Result:
        """Torch asks that the libraries set themselves up off the default stream."""
        main, side = torch.cuda.current_stream(), torch.cuda.Stream()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            result = self._work(*inputs)
        main.wait_stream(side)
        return result

    def _record(self, places: list[Tensor]) -> None:
        graph, main = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        try:
            with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
                result = self._work(*places)
        except RuntimeError:
            torch.cuda.set_stream(main)  # a failed recording leaves its own stream current
        else:
            self._recording = graph, places, result
