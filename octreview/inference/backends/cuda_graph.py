"""A CUDA graph makes one launch of the hundreds that would otherwise leave a GPU waiting for Python."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")
WARM_UP_CALLS = 3


class SideStream:
    """This is the stream on which work is warmed up and then captured.

    The default stream cannot be captured. The libraries set themselves up for each thread and stream, which they cannot
    do during a capture, so both steps must use the same thread and the same stream.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.stream = torch.cuda.Stream(device)
        # Graphs may share memory if they never run at once, and each result is read before the next replay.
        self.memory_pool = torch.cuda.graph_pool_handle()

    def run(self, work: Callable[..., Result], *inputs: Tensor) -> Result:
        main = torch.cuda.current_stream(self.device)
        self.stream.wait_stream(main)
        with torch.cuda.stream(self.stream):
            result = work(*inputs)
        main.wait_stream(self.stream)
        return result


class CudaGraph(Generic[Result]):
    """It captures work that has been warmed up on the same stream. Capturing runs nothing, and raises if it fails.

    It keeps no reference to the work, so its owner must keep the network alive.
    """

    def __init__(self, work: Callable[..., Result], examples: Sequence[Tensor], side: SideStream) -> None:
        self._graph = torch.cuda.CUDAGraph()
        self._inputs = [example.clone() for example in examples]
        generator = torch.cuda.default_generators[side.device.index]
        random_state = generator.clone_state()
        capture = torch.cuda.graph(self._graph, side.memory_pool, side.stream, capture_error_mode="thread_local")
        try:
            # The outer block makes the stream's GPU current, and restores the stream, which a failed capture does not.
            with torch.cuda.stream(side.stream), capture:
                self._result = work(*self._inputs)
        except Exception:
            generator.graphsafe_set_state(random_state)  # or it would refuse to draw outside a capture
            raise

    def replay(self, *inputs: Tensor) -> Result:
        """The inputs must have the examples' shapes. The result is valid only until the next replay."""
        for captured, given in zip(self._inputs, inputs, strict=True):
            captured.copy_(given)
        self._graph.replay()
        return self._result
