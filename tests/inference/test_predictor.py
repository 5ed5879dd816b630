import shutil

import pytest

from octreview.inference.engine import Engine
from octreview.inference.predictor import Predictor
from octreview.models.saved import SavedModel
from octreview.models.weights import load_gate, load_network, save_model
from octreview.scans.folder import ScanFolder


@pytest.fixture
def computed(monkeypatch, cache):
    """Classify a folder, and give the outcomes with how many scans went through the network."""
    counts, run = [], Engine.run
    monkeypatch.setattr(Engine, "run", lambda self, pixels: counts.append(len(pixels)) or run(self, pixels))

    def classify(path, model, **options):
        counts.clear()
        folder = ScanFolder(path)
        return list(Predictor(model, cache, **options).predict_all(folder, folder.scans())), sum(counts)

    return classify


def test_only_new_content_is_computed(scans, starter, computed):
    first, count = computed(scans, starter)
    assert count == 8
    moved = scans.rename(scans.with_name("moved"))
    shutil.copy(moved / first[7].scan.path, moved / first[0].scan.path)
    second, count = computed(moved, starter)
    assert count == 0
    assert second[0].prediction.to_bytes() == first[7].prediction.to_bytes()


def test_exact_and_other_weights_do_not_share_results(scans, starter, computed, tmp_path):
    computed(scans / "CNV", starter)
    assert computed(scans / "CNV", starter, exact=True)[1] == 2
    network = load_network(starter)
    network.backbone.fc.bias[3] += 100
    save_model(tmp_path / "other", network, load_gate(starter), starter.card)
    outcomes, _ = computed(scans / "CNV", SavedModel.open(tmp_path / "other"))
    assert [outcome.prediction.call for outcome in outcomes] == ["NORMAL"] * 2
