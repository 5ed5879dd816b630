"""Choosing the device that a network runs on."""

import threading
from contextlib import AbstractContextManager, nullcontext

import torch

from octreview.errors import UserError

_THREADS = torch.get_num_threads()
_GPU_TURN = threading.Lock()


def available_devices() -> list[str]:
    """The fastest first."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    return [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is the GPU where there is one."""
    available = available_devices()
    chosen = {"auto": available[0], "cuda": "cuda:0"}.get(name, name)
    if chosen not in available:
        raise UserError(f"There is no device {name!r} here. Choose from auto, {', '.join(available)}.")
    if chosen.startswith("cuda"):
        torch.backends.cudnn.allow_tf32 = False  # cuDNN's default is coarse enough to change the first routers' choices
    return torch.device(chosen)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than FP32, so only hardware support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def use_every_core() -> None:
    """A thread that first uses torch after a `claim` inherits its single core, and would then round differently."""
    torch.set_num_threads(_THREADS)


def claim(device: torch.device) -> AbstractContextManager:
    """What a worker thread holds while it runs a batch: one core to itself, or the whole GPU in turn."""
    if torch.get_num_threads() > 1:
        torch.set_num_threads(1)  # for this thread; a batch on each core beats every core on one batch
    return nullcontext() if device.type == "cpu" else _GPU_TURN
