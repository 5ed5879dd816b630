"""Choosing the device that a network runs on."""

import torch

from octreview.errors import UserError


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is the GPU where there is one."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    available = [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    chosen = {"auto": available[0], "cuda": "cuda:0"}.get(name, name)
    if chosen not in available:
        raise UserError(f"There is no device {name!r} here. Choose from auto, {', '.join(available)}.")
    return torch.device(chosen)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than FP32, so only hardware support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
