"""A GPU that cannot be used leads to the CPU, with one line that says why."""

import pytest
import torch

from octreview.errors import UserError
from octreview.inference.devices import CPU, available_devices, choose_device

ARCHITECTURES = ["sm_75", "sm_80", "sm_90a", "sm_100", "compute_120"]


@pytest.fixture
def computer(monkeypatch):
    def pretend(cards=(), built_with_cuda=True, driver_error="", has_driver=True):
        def init():
            raise RuntimeError(driver_error)

        monkeypatch.setattr("shutil.which", lambda name: "nvidia-smi" if has_driver else None)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built_with_cuda)
        monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
        monkeypatch.setattr(
            torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda") if cards else None
        )
        monkeypatch.setattr(torch.accelerator, "device_count", lambda: len(cards))
        replacements = {
            "is_available": lambda: bool(cards),
            "device_count": lambda: len(cards),
            "get_device_capability": lambda index: cards[index],
            "get_device_name": lambda index: "GeForce GTX 1080",
            "get_arch_list": lambda: ARCHITECTURES,
            "init": init,
        }
        for name, replacement in replacements.items():
            monkeypatch.setattr(torch.cuda, name, replacement)

    return pretend


@pytest.mark.parametrize(
    ("state", "cause", "remedy"),
    [
        ({"cards": [(6, 1)]}, "no kernels for the GeForce GTX 1080", "compute capability 6.1"),
        (
            {"driver_error": "The NVIDIA driver on your system is too old (found version 11040).\nPlease"},
            "too old",
            "Update the driver",
        ),
        ({"driver_error": "Error 803: system has unsupported display driver"}, "Error 803", "Restart"),
        ({"built_with_cuda": False}, "built without CUDA", "install a CUDA build"),
    ],
)
def test_an_unusable_card_is_explained_once(computer, notices, state, cause, remedy):
    computer(**state)
    assert choose_device("cpu") == CPU and notices == []
    assert choose_device() == choose_device() == CPU
    (notice,) = notices
    assert cause in notice and remedy in notice and "\n" not in notice
    with pytest.raises(UserError, match=cause):
        choose_device("cuda")


@pytest.mark.parametrize(
    "state", [{"has_driver": False, "built_with_cuda": False}, {"driver_error": "No CUDA GPUs are available"}]
)
def test_a_computer_without_a_card_gets_no_notice(computer, notices, state):
    computer(**state)
    assert choose_device() == CPU and notices == []


def test_only_cards_that_torch_has_kernels_for_are_used(computer, notices):
    computer(cards=[(7, 0), (8, 6), (11, 0), (9, 0), (13, 0)])
    assert available_devices() == ["cuda:1", "cuda:3", "cuda:4", "cpu"]
    assert choose_device() == choose_device("cuda") == torch.device("cuda:1") and notices == []
    assert not torch.backends.cudnn.allow_tf32
