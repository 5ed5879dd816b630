import threading

import pytest
from PySide6.QtCore import Qt

from octreview.inference.engine import Engine
from octreview.inference.predictor import Predictor
from octreview.models.pretrained import stand_in


@pytest.fixture
def cascade(train_small):
    return train_small("cascade-paper", "network.resizer=plain", "card.name=Cascade")[0].model


@pytest.fixture
def answering(monkeypatch):
    """Make the cascade give fixed probabilities."""

    def fix(probabilities):
        run = Engine.run

        def answer(self, pixels):
            answers = run(self, pixels)
            if pixels.shape[2] == 128:
                answers["probabilities"], answers["familiarity"] = probabilities, 9
            return answers

        monkeypatch.setattr(Engine, "run", answer)
        monkeypatch.setattr(Predictor, "_key", lambda self, folder, scan, digest: f"{self.model.identity} {digest}")

    return fix


@pytest.fixture
def hub(monkeypatch, cascade):
    """Takes the backbone away, and stands in for the hub that has it."""

    class Hub:
        calls, online, rest = 0, True, threading.Event()

    path = stand_in(cascade.card.network.backbone)
    content = path.read_bytes()
    path.unlink()

    def download(repository, name, tqdm_class):
        Hub.calls += 1
        if not Hub.online:
            raise ConnectionError
        with tqdm_class(total=80_000_000, initial=0) as bar:
            bar.update(20_000_000)
            Hub.rest.wait(60)
            bar.update(60_000_000)
        path.write_bytes(content)
        return str(path)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return Hub


@pytest.mark.parametrize(
    ("probabilities", "call", "decided", "diseases"),
    [([0.15, 0.3, 0.15, 0.4], "DME? 30%", 1, [0.25, 0.5, 0.25]), ([0.1, 0, 0, 0.9], "NORMAL 90%", 0, [None] * 3)],
)
def test_the_panel_shows_both_stages_and_which_decided(
    launch, scans, starter, cascade, answering, probabilities, call, decided, diseases
):
    answering(probabilities)
    review = launch(scans, [starter, cascade]).classified().space.review
    stages = review.side.panels[1].explanation
    assert review.side.panels[1].call.text() == call and review.side.panels[0].call.text() != "–"
    assert "decided here" in (stages.first_heading, stages.second_heading)[decided].text()
    assert stages.first.values == pytest.approx({"ABNORMAL": 1 - probabilities[3]})
    assert list(stages.second.values.values()) == pytest.approx(diseases)


def test_disagreement_is_a_filter_and_either_model_drives_the_matrix(launch, scans, starter, cascade, answering):
    answering([0, 0, 0, 1])
    app = launch(scans, [starter, cascade]).classified()
    space = app.space
    while space.list_panel.controls.worklist.currentText() != "The models disagree":
        app.qtbot.keyClick(space.list_panel.controls.worklist, Qt.Key.Key_Down)
    expected = [index for index, entry in enumerate(space.session.entries) if entry.call(app.model) != "NORMAL"]
    assert space.state.scans.rows.indices == expected and 0 < len(expected) < 8

    app.control(Qt.Key.Key_2)
    app.qtbot.keyClick(space.analysis.unseen_only, Qt.Key.Key_Space)
    app.qtbot.keyClick(space.analysis.model, Qt.Key.Key_Down)
    app.until(lambda: space.analysis.up_to_date)
    assert space.analysis.page.matrix.counts.sum(0).tolist() == [0, 0, 0, len(expected), 0]


def test_a_stalled_cascade_does_not_hold_up_the_moe(launch, scans, starter, cascade, monkeypatch):
    gate, predict = threading.Event(), Predictor.predict
    monkeypatch.setattr(
        Predictor, "predict", lambda self, *work: (self.model is starter or gate.wait(99)) and predict(self, *work)
    )
    app = launch(scans, [cascade, starter]).listed()
    app.until(lambda: len(app.space.session.answered[app.models[1]]) == 8)
    assert not app.space.session.answered[app.model]
    gate.set()
    app.classified()


def test_the_backbone_is_downloaded_only_after_asking_and_with_progress(launch, scans, starter, cascade, hub):
    app = launch(scans, [starter, cascade]).listed()
    offer = app.space.review.side.panels[1].offer
    app.until(lambda: app.space.progress.text.text() == "MoE: done  ·  Cascade: needs a download")
    assert offer.isVisible() and hub.calls == 0
    app.click(offer.button)
    app.until(lambda: offer.bar.text() == "20 of 80 MB")
    hub.rest.set()
    assert not app.classified().space.review.side.panels[1].offer.isVisible()


def test_offline_the_moe_works_and_the_message_names_the_folder(launch, scans, starter, cascade, hub):
    hub.online = False
    app = launch(scans, [starter, cascade]).listed()
    offer = app.space.review.side.panels[1].offer
    app.until(offer.isVisible)
    app.click(offer.button)
    app.until(lambda: str(stand_in(cascade.card.network.backbone).parent) in offer.text.text())
    app.until(lambda: len(app.space.session.answered[app.model]) == 8)


def test_a_download_can_be_cancelled(launch, scans, cascade, hub):
    app = launch(scans, [cascade]).listed()
    offer = app.space.review.side.panels[0].offer
    app.until(offer.isVisible)
    app.click(offer.button)
    app.click(offer.button)
    hub.rest.set()
    app.until(lambda: "cancelled" in offer.text.text())
    assert not stand_in(cascade.card.network.backbone).exists()
