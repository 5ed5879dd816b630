"""`octreview check` passes on a sound computer, and fails on each fault that a fast path has had."""

import os
import socket
from pathlib import Path

import pytest
import torch
from planted_faults import break_bfloat16_gradient, mix_devices_in_calibration, rewrite_every_backbone

from octreview.cli import main
from octreview.self_test import report, training
from octreview.training.config.recipe import load_recipe

CHECKS = ("check_starter", "check_segmenter", "check_backbone", "check_updates", "check_run")


@pytest.fixture
def short_training(monkeypatch, synthetic):
    """Every step of the training checks is still taken. Only a real GPU needs their full size, for its graphs."""
    if torch.cuda.is_available():
        return
    monkeypatch.setattr(training, "load_recipe", lambda name: load_recipe(name, ["network.input_size=112"]))
    monkeypatch.setattr(training, "UNTIMED_UPDATES", 1)
    monkeypatch.setattr(training, "TIMED_UPDATES", 1)
    monkeypatch.setattr(training, "SHORT_RUN", (*training.SHORT_RUN, "schedule.min_updates=2"))
    monkeypatch.setattr(training, "INTERRUPTED_AFTER", 1)
    monkeypatch.setattr(training, "write_synthetic_folder", lambda _: synthetic)


@pytest.fixture
def check(monkeypatch, capsys, short_training):
    """Run the command, with all its checks or just one, and give its exit status and what it printed."""
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("octreview.self_test.prediction.SCANS_A_CLASS", 2)

    def run(device, only=None):
        for name in CHECKS:
            if only not in (None, name):
                monkeypatch.setattr(report, name, lambda *_: "left out")
        return main(["check", "--device", device]), capsys.readouterr().out

    return run


def test_it_passes_offline_and_leaves_nothing_behind(check, device, monkeypatch, home):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    status, printed = check(device)
    assert status == 0 and printed.count("\nok ") == 9 and "scans/s" in printed, printed
    assert f"Device: {'CPU' if device == 'cpu' else 'GPU'}" in printed and "Starter cascade: skipped" in printed
    assert not home.exists()


def test_it_fails_on_a_wrong_bfloat16_gradient(check, monkeypatch):
    break_bfloat16_gradient(monkeypatch)
    status, printed = check("cpu", only="check_updates")
    assert status == 1 and "FAULT  Training updates" in printed and "the weight gradient of mixtures.0" in printed


def test_it_fails_on_a_rewrite_of_a_foreign_backbone(check, monkeypatch):
    rewrite_every_backbone(monkeypatch)
    status, printed = check("cpu", only="check_backbone")
    assert status == 1 and "FAULT  Backbone tf_efficientnet_b0" in printed and "FAULT  Backbone test_nfnet" in printed


def test_it_fails_on_a_cpu_tensor_beside_a_gpus(check, monkeypatch, gpu):
    mix_devices_in_calibration(monkeypatch)
    status, printed = check(gpu, only="check_run")
    assert status == 1 and "FAULT  A whole run" in printed and "device" in printed.partition("FAULT")[2]


def test_it_names_no_folder_of_the_users(check, monkeypatch):
    def fail(device, scratch):
        raise OSError(f"cannot open {scratch / 'run'} or {Path.home() / 'model'}")

    monkeypatch.setattr(report, "check_run", fail)
    status, printed = check("cpu", only="check_run")
    assert status == 1 and f"cannot open …{os.sep}run or …{os.sep}model" in printed


def test_a_device_that_is_not_there_is_a_fault(check):
    status, printed = check("cuda:99")
    assert status == 1 and "FAULT  There is no device 'cuda:99'" in printed
