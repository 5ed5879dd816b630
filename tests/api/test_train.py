"""`train` learns from arrays as well as from folders."""

import numpy as np
import pytest

import octreview as api

SMALL = {
    "pretrained": False,
    "precision": "fp32",
    "network.backbone": "test_resnet.r160_in1k",
    "network.input_size": 64,
    "schedule.batch_size": 8,
    "schedule.min_updates": 1,
    "schedule.cycles": 1,
}


def test_arrays_give_a_model_that_knows_its_patients(synthetic, tmp_path):
    scans = [scan for scan in api.open(synthetic).scans if scan.label in ("DME", "NORMAL")]
    arrays = [scan.pixels() for scan in scans]
    facts = {"labels": [scan.label for scan in scans], "patients": np.array([int(scan.patient) for scan in scans])}
    with pytest.raises(api.UserError, match="name no patient"):
        api.train(arrays, tmp_path / "run", recipe="baseline", settings=SMALL, labels=facts["labels"])
    assert not list(tmp_path.glob("run*"))

    run = api.train(arrays, tmp_path / "run", recipe="baseline", settings=SMALL, **facts)
    assert run.model.classes == ["DME", "NORMAL"] and "validation_loss" in run.history.cycles[1]
    unseen = [scan for scan, result in zip(scans, api.classify(arrays, run), strict=True) if not result.seen]
    assert 0 < len(unseen) == run.figures["scans"] < len(scans)
    # Only the folder's other scans show that the model knows some of these patients.
    evaluation = api.evaluate(scans[::2], run)
    assert evaluation.confusion().counts.sum() == len(set(unseen) & set(scans[::2]))
    with pytest.raises(api.UserError, match="holds other scans"):
        api.train(arrays[::-1], tmp_path / "run", recipe="baseline", settings=SMALL, **facts)
