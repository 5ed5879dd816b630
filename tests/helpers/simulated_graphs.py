"""CUDA's graphs and streams, simulated on the CPU by the rules in torch's notes on them.

A capture records operators and changes nothing. A replay runs those operators on the same tensors, without any Python.
Reading a value back during a capture is an error, and so is capturing on a thread and stream that were not warmed up.
"""

import threading
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
WAIT_FOR_THE_GPU = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal, aten.lift_fresh}


class Stream:
    def __init__(self, device=None):
        self.warm_threads = set()

    def wait_stream(self, other):
        pass


class Graph:
    def __init__(self):
        self.operations, self.replays = [], 0

    def replay(self):
        self.replays += 1
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            for operator, args, kwargs, recorded in self.operations:
                results = operator(*args, **kwargs)
                for place, result in zip(tree_leaves(recorded), tree_leaves(results), strict=True):
                    if isinstance(place, torch.Tensor) and place.data_ptr() != result.data_ptr():
                        place.data.copy_(result)


class Capture(TorchDispatchMode):
    def __init__(self, graph):
        super().__init__()
        self._graph, self._undo = graph, []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        # F.one_hot checks its range on a CPU only, and an optimiser reads a rate that is on the CPU.
        if operator.overloadpacket in WAIT_FOR_THE_GPU and not _is_cpu_shortcut(args):
            raise RuntimeError(f"CUDA error: operation not permitted when stream is capturing: {operator}")
        writes_unannounced = "batch_norm" in str(operator)
        for argument, value in zip(operator._schema.arguments, args, strict=False):
            if writes_unannounced or (argument.alias_info and argument.alias_info.is_write):
                self._undo += [(each, each.clone()) for each in tree_leaves(value) if isinstance(each, torch.Tensor)]
        results = operator(*args, **kwargs)
        if operator.overloadpacket not in WAIT_FOR_THE_GPU and operator.namespace == "aten":
            self._graph.operations.append((operator, args, kwargs, results))
        return results

    def undo(self):
        for tensor, before in reversed(self._undo):
            tensor.data.copy_(before)


def _refuse_to_read(tensor):
    raise RuntimeError("CUDA error: operation not permitted when stream is capturing: tolist")


def _is_cpu_shortcut(args):
    return args[0].dtype == torch.int64 and args[0].ndim == 0


def simulate(monkeypatch):
    """Make the CPU's fastest backends use graphs, and return the list of graphs that get captured."""
    graphs = []

    @contextmanager
    def on_stream(stream):
        yield
        stream.warm_threads.add(threading.get_ident())

    @contextmanager
    def capture(graph, pool, stream, capture_error_mode):
        if threading.get_ident() not in stream.warm_threads:
            raise RuntimeError("CUDA error: cuBLAS cannot set itself up during a capture")
        random_state = torch.get_rng_state()
        try:
            with Capture(graph) as recording, monkeypatch.context() as capturing:
                capturing.setattr(torch.Tensor, "tolist", _refuse_to_read)  # on a CPU it passes no operator
                yield
        finally:
            recording.undo()
            torch.set_rng_state(random_state)
        graphs.append(graph)

    generator = SimpleNamespace(clone_state=lambda: None, graphsafe_set_state=lambda state: None)
    replacements = {
        "Stream": Stream,
        "CUDAGraph": Graph,
        "stream": on_stream,
        "graph": capture,
        "current_stream": Stream,
        "graph_pool_handle": lambda: None,
        "default_generators": {None: generator},
    }
    monkeypatch.setattr(
        "octreview.inference.backends.cuda_graph.torch", SimpleNamespace(cuda=SimpleNamespace(**replacements))
    )
    monkeypatch.setattr("octreview.inference.backends.backend._rewrite_for_cpu", lambda network: None)  # as on a GPU
    monkeypatch.setattr("torch.optim.AdamW", _not_capturable(torch.optim.AdamW))
    for module, name in (("runners.runner", "prediction_backends"), ("backends.gradients", "training_backends")):
        monkeypatch.setattr(f"octreview.inference.{module}.{name}", _with_graphs(name))
    return graphs


def _not_capturable(optimiser):
    """Torch refuses that option on a CPU."""
    return lambda *args, **options: optimiser(*args, **options | {"capturable": False})


def _with_graphs(name):
    from octreview.inference.backends import candidates

    def backends(*args):
        usual = getattr(candidates, name)(*args)
        first = replace(usual[0], cuda_graphs=True)
        return [replace(first, precision="FP32") if first.precision == "int8" else first, *usual]

    return backends
