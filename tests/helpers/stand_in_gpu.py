"""A second torch device for computers without a GPU.

Its tensors keep their values on the CPU, but follow a GPU's rules: they do not mix with CPU tensors, have no
`.numpy()`, and cannot be drawn by a CPU generator. It also notes which threads use it, and can fail on demand.
It says nothing about a real GPU's kernels, precision or speed.
"""

import threading
from functools import partial

import torch
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

KIND = "standin"
NAME = f"{KIND}:0"
CPU = torch.device("cpu")
aten = torch.ops.aten
# CUDA takes CPU tensors in these too: copies, and indexing.
MIXING_OPERATORS = {aten.copy_, aten._to_copy, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
FACTORIES = (
    "empty.memory_format",
    "empty_strided",
    "arange",
    "arange.start",
    "arange.start_step",
    "linspace",
    "eye",
    "eye.m",
)


class Driver:
    """What torch knows as `torch.standin`. It is absent until a test plugs it in, so that `auto` stays the CPU."""

    def __init__(self):
        self.unplug()

    def unplug(self):
        self.plugged_in = False
        self.threads = set()
        self.before_each_operator = lambda operator, arguments: None

    def is_available(self):
        return self.plugged_in

    def device_count(self):
        return 1

    def current_device(self):
        return 0

    def is_initialized(self):
        return True

    def _is_in_bad_fork(self):
        return False

    def get_amp_supported_dtype(self):
        return [torch.bfloat16, torch.float16]

    # Its random numbers come from the CPU's generator.
    def manual_seed_all(self, seed):
        pass

    def get_rng_state(self, device=None):
        return torch.get_rng_state()

    def set_rng_state(self, state, device=None):
        torch.set_rng_state(state)


driver = Driver()


class StandInTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, on_cpu):
        tensor = cls._make_wrapper_subclass(
            cls, on_cpu.shape, on_cpu.stride(), on_cpu.storage_offset(), dtype=on_cpu.dtype, device=NAME
        )
        tensor.on_cpu = on_cpu
        return tensor

    def __repr__(self):
        return f"{self.on_cpu!r} on {NAME}"

    def __deepcopy__(self, memo):
        if id(self) not in memo:
            memo[id(self)] = StandInTensor(self.on_cpu.clone()).requires_grad_(self.requires_grad)
        return memo[id(self)]

    def tolist(self):
        return self.on_cpu.tolist()

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, *args, **(kwargs or {}))


def _map_tensors(function, value):
    """An operator's tensors lie at most in lists. Torch's general `tree_map` would take longer than the operator."""
    if isinstance(value, torch.Tensor):
        return function(value)
    if type(value) in (list, tuple):
        return type(value)([_map_tensors(function, item) for item in value])
    return value


def _run(operator, *args, **kwargs):
    driver.threads.add(threading.current_thread().name)
    driver.before_each_operator(operator, args)
    given = {}  # by the id of the tensor that holds the values

    def unwrap(tensor):
        if isinstance(tensor, StandInTensor):
            given.setdefault(id(tensor.on_cpu), tensor)
            return tensor.on_cpu
        if tensor.ndim > 0 and operator.overloadpacket not in MIXING_OPERATORS:
            raise RuntimeError(f"Expected all tensors of {operator} to be on the same device, but found {NAME} and cpu")
        given.setdefault(id(tensor), tensor)
        return tensor

    def wrap(result):
        changed_in_place = given.get(id(result))
        return StandInTensor(result) if changed_in_place is None else changed_in_place

    args = _map_tensors(unwrap, args)
    kwargs = {name: _map_tensors(unwrap, value) for name, value in kwargs.items()}
    if kwargs.get("generator") is not None:
        raise RuntimeError(f"Expected a generator on {NAME} for {operator}")

    goes_to_cpu = kwargs.get("device") == CPU
    if "device" in kwargs:
        kwargs["device"] = CPU
    if "pin_memory" in kwargs:
        kwargs["pin_memory"] = False
    results = operator(*args, **kwargs)
    return results if goes_to_cpu else _map_tensors(wrap, results)


def _copy(source, target, non_blocking=False):
    return _run(aten.copy_.default, target, source)


def register():
    """This cannot be undone, and would hide a real GPU."""
    _setup_privateuseone_for_python_backend(KIND, driver)
    driver.library = torch.library.Library("aten", "IMPL")  # its operators last as long as it does
    for name in FACTORIES:
        packet, _, overload = name.partition(".")
        driver.library.impl(name, partial(_run, getattr(getattr(aten, packet), overload or "default")), "PrivateUse1")
    driver.library.impl("_copy_from", _copy, "PrivateUse1")
