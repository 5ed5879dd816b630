"""Default answers are the reference's, on every device, and a failing GPU costs no answer."""

import gc
import threading
import weakref

import numpy as np
import pytest
import stand_in_gpu
import torch

from octreview.inference.answers import answer_type, prediction_of
from octreview.inference.engine import Engine
from octreview.inference.runners.answerer import Answerer
from octreview.inference.runners.rounding import MARGINS, Margins, close_calls, variants_of
from octreview.inference.runners.threads import run_on
from octreview.models.card import Calibration
from octreview.models.network import Output
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import in_parallel


@pytest.fixture(scope="module")
def pixels(synthetic, starter):
    folder = ScanFolder(synthetic)
    return np.stack([folder.read(scan, starter.card.network.framing).pixels for scan in folder.scans()[::3]])


@pytest.fixture
def choices(starter):
    def of(answers):
        predictions = [prediction_of(answer, starter.card) for answer in answers]
        return [(each.call, each.status, each.experts) for each in predictions]

    return of


def test_the_fast_path_keeps_class_status_and_path_whatever_is_in_the_batch(starter, pixels, device, choices, notices):
    exact = Engine(starter, "cpu", exact=True).run(pixels)
    fast = Engine(starter, device)
    together, alone = fast.run(pixels), np.concatenate([fast.run(scan[None]) for scan in pixels])
    for answers in (together, alone):
        assert choices(answers) == choices(exact)
        assert np.abs(answers["probabilities"] - exact["probabilities"]).max() < 0.05
    assert (str(fast.backend.device), fast.backend.is_reference, notices) == (device, False, [])


def test_close_calls_are_run_again_by_the_reference(starter, pixels, monkeypatch):
    for precision in MARGINS:
        monkeypatch.setitem(MARGINS, precision, Margins(20, 20))
    fast, exact = Engine(starter).run(pixels[:4]), Engine(starter, exact=True).run(pixels[:4])
    np.testing.assert_allclose(fast.view(np.float32), exact.view(np.float32), atol=1e-4)


@pytest.mark.parametrize(
    ("probabilities", "last_routes", "first_routes", "is_close"),
    [
        ([0.97, 0.01, 0.01, 0.01], [0.9, 0.1, 0, 0], [0.51, 0.49, 0, 0], False),
        ([0.97, 0.01, 0.01, 0.01], [0.55, 0.45, 0, 0], [1, 0, 0, 0], True),  # the last expert
        ([0.97, 0.01, 0.01, 0.01], [1, 0, 0, 0], [0.5001, 0.4999, 0, 0], True),  # the first expert
        ([0.91, 0.03, 0.03, 0.03], [1, 0, 0, 0], [1, 0, 0, 0], True),  # whether it is unsure
        ([0.70, 0.10, 0.10, 0.10], [1, 0, 0, 0], [1, 0, 0, 0], True),  # a probability, by over 0.05
        ([np.nan, 0.1, 0.1, 0.10], [1, 0, 0, 0], [1, 0, 0, 0], True),
    ],
)
def test_what_rounding_could_change_is_a_close_call(starter, probabilities, last_routes, first_routes, is_close):
    card = starter.card.model_copy(update={"calibration": Calibration(unsure_below=0.9)})
    answers = np.zeros(1, answer_type(card))
    answers["probabilities"], answers["routes"] = probabilities, [first_routes, [1, 0, 0, 0], last_routes]
    margins, output = Margins(0.4, 0.4), Output(torch.tensor([probabilities]).log(), None, torch.zeros(1, 1))
    variants = np.zeros((1, 8), answers.dtype)
    variants["probabilities"] = variants_of(output, None, margins, None)[0].softmax(2).numpy()
    assert close_calls(answers, variants, card, margins).tolist() == [is_close]


def test_the_overlay_is_the_same_on_every_device(starter, pixels, device):
    expected = Engine(starter, "cpu", exact=True).activation(pixels[0])
    np.testing.assert_allclose(Engine(starter, device).activation(pixels[0]), expected, atol=0.01)


def test_one_thread_loads_runs_and_frees_on_the_gpu(starter, pixels, stand_in_driver):
    freed_on = []
    gc.disable()  # so that a reference cycle would keep the networks
    try:
        (engine,) = in_parallel(lambda _: Engine(starter), [0])
        list(in_parallel(engine.run, np.split(pixels[:4], 4)))
        engine.activation(pixels[0])
        for answerer in (engine._runner._fast, engine._runner._reference):
            weakref.finalize(answerer.network, lambda: freed_on.append(threading.current_thread().name))
        del engine, answerer
        owner = run_on(torch.device(stand_in_gpu.NAME), lambda: threading.current_thread().name)
    finally:
        gc.enable()
    assert stand_in_driver.threads == {owner} and freed_on == [owner, owner]


def fail_with(error):
    def fail(operator, arguments):
        raise error

    return fail


@pytest.mark.parametrize(("room", "sizes", "moved"), [(3, [2] * 7, False), (0, [], True)])
def test_out_of_gpu_memory_the_batch_shrinks_and_then_the_cpu_takes_over(
    starter, pixels, stand_in_driver, monkeypatch, choices, notices, room, sizes, moved
):
    expected, engine, on_gpu = Engine(starter, "cpu").run(pixels), Engine(starter), []
    answer = Answerer.answer

    def cramped(self, batch):
        if self.backend.device.type != "cpu" and not self.backend.is_reference:
            if len(batch) > room:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            on_gpu.append(len(batch))
        return answer(self, batch)

    monkeypatch.setattr(Answerer, "answer", cramped)
    assert choices(engine.run(pixels)) == choices(expected)
    assert (on_gpu, not engine.on_gpu, "CPU" in "".join(notices)) == (sizes, moved, moved)


def test_the_overlay_survives_running_out_of_gpu_memory(starter, pixels, stand_in_driver, notices):
    engine = Engine(starter)
    expected = engine.activation(pixels[0])
    stand_in_driver.before_each_operator = fail_with(torch.OutOfMemoryError("CUDA out of memory."))
    np.testing.assert_allclose(engine.activation(pixels[0]), expected, atol=0.01)
    assert engine.device_name == "CPU" and notices == [
        "The GPU ran out of memory, so classifying goes on with the CPU."
    ]


@pytest.mark.parametrize("when", ["loading", "running"])
def test_a_gpu_that_fails_leads_to_the_cpu(starter, pixels, stand_in_driver, choices, notices, when):
    engine = Engine(starter) if when == "running" else None
    stand_in_driver.before_each_operator = fail_with(RuntimeError("CUDA error: no kernel image is available"))
    engine = engine or Engine(starter)
    answers = np.concatenate(list(in_parallel(engine.run, np.split(pixels[:4], 4))))
    assert choices(answers) == choices(Engine(starter, "cpu", exact=True).run(pixels[:4]))
    assert engine.device_name == "CPU" and "no kernel image" in notices[-1] and "with the CPU" in notices[-1]


def test_graphs_are_captured_once_a_size_and_give_the_reference_answers(starter, pixels, graphs, choices, notices):
    exact, engine = Engine(starter, "cpu", exact=True).run(pixels[:8]), Engine(starter, "cpu")
    answers = np.concatenate([engine.run(part) for part in np.split(pixels[:8], [1, 2, 5])])
    assert choices(answers) == choices(exact) and notices == []
    np.testing.assert_allclose(answers["probabilities"], exact["probabilities"], atol=1e-4)
    assert [graph.replays for graph in graphs] == [3, 2]  # of four scans, the proof's included, and of one


def test_a_capture_that_fails_is_announced(starter, pixels, graphs, monkeypatch, notices):
    embed = Answerer._embed
    monkeypatch.setattr(Answerer, "_embed", lambda self, pooled: embed(self, pooled * (pooled.max().item() > 0)))
    engine = Engine(starter, "cpu")
    assert len(engine.run(pixels[:2])) == 2 and engine.backend.fused and not engine.backend.cuda_graphs
    assert len(notices) == 1 and "not permitted when stream is capturing" in notices[0]
