"""This module chooses the device that a network runs on, and says why a GPU cannot be used."""

import os
import re
import shutil
import warnings

import torch

from octreview.errors import UserError, cause_of
from octreview.inference.notices import announce

CPU = torch.device("cpu")
INSTALL_GUIDE = "pytorch.org/get-started/locally"

# Torch's own warnings about a driver or card run to many lines; `why_no_gpu` gives the same in one.
warnings.filterwarnings("ignore", category=UserWarning, module=r"torch\.cuda$")


def available_devices() -> list[str]:
    """List the devices that this torch can use, the fastest first. This starts no work on any of them."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None:
        return ["cpu"]
    if accelerator.type == "mps":
        return ["mps", "cpu"]
    indices = list(range(torch.accelerator.device_count()))
    if accelerator.type == "cuda":
        indices = [index for index in indices if _has_kernels_for(index)]
    return [*(f"{accelerator.type}:{index}" for index in indices), "cpu"]


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is the GPU where there is a usable one, and `cuda` is the first usable NVIDIA card."""
    available = available_devices()
    matches = [choice for choice in available if name in ("auto", choice, choice.partition(":")[0])]
    if not matches:
        choices = ", ".join(["auto", *available])
        raise UserError(f"There is no device {name!r} here. Choose from {choices}. {why_no_gpu()}".strip())
    device = torch.device(matches[0])
    if name == "auto" and device == CPU:
        reason = why_no_gpu()
        if reason:
            announce(f"The CPU is used. {reason}")
    if device.type == "cuda":
        torch.backends.cudnn.allow_tf32 = False  # cuDNN's default is coarse enough to change the first routers' choices
    return device


def why_no_gpu() -> str:
    """Say why an NVIDIA card in this computer cannot be used, and how to mend that. Otherwise return nothing."""
    if torch.cuda.is_available():
        unsupported = [index for index in range(torch.cuda.device_count()) if not _has_kernels_for(index)]
        if not unsupported:
            return ""
        major, minor = torch.cuda.get_device_capability(unsupported[0])
        return (
            f"Torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(unsupported[0])}. "
            f"Install a build for compute capability {major}.{minor} from {INSTALL_GUIDE}."
        )
    if not shutil.which("nvidia-smi"):  # which comes with NVIDIA's driver
        return ""
    if not torch.backends.cuda.is_built():
        return f"This torch is built without CUDA. To use the NVIDIA GPU, install a CUDA build from {INSTALL_GUIDE}."
    try:
        torch.cuda.init()
    except RuntimeError as error:
        return _driver_problem(error)
    return ""


def _driver_problem(error: RuntimeError) -> str:
    if re.search("No CUDA GPUs|no NVIDIA driver", str(error)):  # as on a cluster's CPU node, or when a user hides them
        return ""
    if re.search("too old|insufficient", str(error)):
        return (
            f"The NVIDIA driver is too old for this torch, which needs CUDA {torch.version.cuda}. "
            f"Update the driver, or install a build for an older CUDA from {INSTALL_GUIDE}."
        )
    return f"CUDA does not start ({cause_of(error).rstrip('.')}). Restart the computer, or install the driver again."


def _has_kernels_for(index: int) -> bool:
    """Compiled code runs on later cards of its own generation, and PTX ("compute") on any later card."""
    if torch.version.hip:  # AMD's cards are named another way, and are left to the proof of each backend
        return True
    major, minor = torch.cuda.get_device_capability(index)
    for kind, built_major, built_minor in re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list())):
        is_later = (major, minor) >= (int(built_major), int(built_minor))
        if is_later and (kind == "compute" or major == int(built_major)):
            return True
    return False


def has_onednn() -> bool:
    """Tell whether the CPU is an x86 one, for which torch has oneDNN's kernels."""
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than FP32, so only hardware support counts."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return device == CPU and uses_avx512 and torch.cpu.get_capabilities().get("avx512_bf16", False)


def device_name(device: torch.device) -> str:
    """Return a name for people, such as "CPU" or "GPU NVIDIA H100"."""
    if device == CPU:
        return "CPU"
    if device.type == "cuda":
        return f"GPU {torch.cuda.get_device_name(device)}"
    return f"GPU {device}"


def describe_processor(device: torch.device) -> str:
    """Return all that decides which kernels torch runs on the device."""
    cpu = sorted(torch.cpu.get_capabilities().items())
    limits = (torch.backends.cpu.get_cpu_capability(), os.environ.get("ONEDNN_MAX_CPU_ISA"))
    return f"{device_name(device)} {cpu} {limits}"
