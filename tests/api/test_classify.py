"""`classify` gives the answers of `octreview predict`, however the scans are given."""

import subprocess
import sys
import tempfile

import numpy as np
import pytest
import torch
from PIL import Image

import octreview as api
from octreview.models.saved import SavedModel


def probabilities(results):
    return [list(result.probabilities.values()) for result in results]


def test_importing_loads_no_library_and_opening_neither_torch_nor_qt(scans):
    program = """
import sys, octreview
assert not {"numpy", "pydantic", "PIL"} & set(sys.modules)
assert octreview.open(sys.argv[1]).scans[0].pixels().ndim == 2
names = [getattr(octreview, name) for name in dir(octreview)]
assert not {"torch", "PySide6", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, scans], check=True)


def test_a_folder_gets_the_commands_rows_and_embeddings(scans, octreview, read_csv, tmp_path):
    (scans / "CNV/damaged.png").write_bytes(b"no picture")
    octreview("predict", scans, "--out", tmp_path / "p.csv", "--embeddings", tmp_path / "e.npy")
    octreview("predict", scans, "--out", tmp_path / "p.csv", "--embeddings", tmp_path / "e.csv")
    results = api.classify(scans)
    frame = results.to_frame()
    rows = read_csv(tmp_path / "p.csv")
    for column in ("path", "patient", "label", "status", "prediction", "experts"):
        assert frame[column].tolist() == [row[column] for row in rows]
    assert frame["p_CNV"].tolist() == pytest.approx([float(row["p_CNV"] or "nan") for row in rows], 1e-5, nan_ok=True)
    embeddings = results.embeddings()
    assert embeddings.shape == (9, 128) and np.isnan(embeddings).any(1).tolist() == frame["p_CNV"].isna().tolist()
    np.testing.assert_array_equal(np.load(tmp_path / "e.npy"), embeddings)
    in_table = [float(row["e_127"] or "nan") for row in read_csv(tmp_path / "e.csv")]
    np.testing.assert_allclose(in_table, embeddings[:, 127], atol=1e-6)


@pytest.mark.parametrize(("name", "cause"), [("scans/e.npy", "pass for a scan"), ("p.csv", "another file")])
def test_embeddings_replace_nothing(scans, octreview, tmp_path, name, cause):
    assert cause in octreview(
        "predict", scans, "--out", tmp_path / "p.csv", "--embeddings", tmp_path / name, fails=True
    )


def test_an_array_in_any_usual_form_gets_its_files_answer(scans):
    path = next(scans.glob("DME/*"))
    grey = np.array(Image.open(path))
    forms = [
        grey,
        grey / 255,
        grey.astype(np.int64),
        (grey / 255).astype(np.float16),
        grey[..., None],
        np.dstack([grey] * 3),
        torch.tensor(grey / 255, requires_grad=True).expand(3, -1, -1),
        Image.open(path).convert("RGBA"),
    ]
    assert probabilities(api.classify(forms)) == probabilities(api.classify(path)) * len(forms)


def test_results_keep_the_order_given_and_leave_no_pixels_behind(scans, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (tmp_path / "temporary").mkdir()
    folder = api.open(scans)
    order = [7, 0, 3, 3, 5, 1, 2, 6, 4, 0, 7, 2]
    expected = np.array(probabilities(api.classify(folder)))[order].tolist()
    chosen = [folder.scans[index] for index in order]
    arrays = [scan.pixels() for scan in chosen]
    for given in (chosen, [scans / scan.path for scan in chosen], arrays):
        assert probabilities(api.classify(given)) == expected
    assert probabilities(api.classify(np.stack([arrays[0]] * 2))) == expected[:1] * 2
    assert not any((tmp_path / "temporary").iterdir())


def test_a_model_is_opened_once_and_torch_is_left_as_it_was(scans, monkeypatch):
    model = api.load_model("moe")
    monkeypatch.setattr(SavedModel, "open_any", None)
    torch.set_num_threads(2)
    random_state = torch.get_rng_state()
    assert len(api.classify(scans)) == 8 and api.load_model("moe") is model
    assert torch.get_num_threads() == 2 and torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (np.zeros(500), {}, "holds no B-scans"),
        (np.zeros((0, 100, 100)), {}, "is empty"),
        (np.zeros((100, 100), complex), {}, "integers or floats"),
        (torch.rand(3, 100, 100), {}, "one colour picture or three scans"),
        ([], {}, "is empty"),
        ([np.zeros((100, 100)), "a.png"], {}, "not a list of ndarray, str"),
        (5, {}, "not int"),
        ("nowhere", {}, "nowhere"),
        (np.zeros((100, 100)), {"labels": ["CNV", "DME"]}, "but 2 labels"),
        (np.zeros((100, 100)), {"model": "segmenter"}, "is a segmenter"),
        (np.zeros((100, 100)), {"model": "resnet"}, "is not a model"),
        (np.zeros((100, 100)), {"device": "abacus"}, "abacus"),
    ],
)
def test_a_mistake_is_named(given, options, cause):
    with pytest.raises(api.UserError, match=cause):
        api.classify(given, **options)


def test_a_folder_lists_patients_series_and_pixels(tmp_path, write_dicom, slices):
    write_dicom(tmp_path / "in/later.dcm", slices[:2], StudyDate="20260601")
    write_dicom(tmp_path / "in/second.dcm", slices[2:].astype(np.uint16) * 200, bits=16)
    (patient,) = api.open(tmp_path / "in").patients
    assert (patient.id, len(patient.scans)) == ("P 7", 5)
    assert [(series.eye, str(series.date)) for series in patient.series] == [("OS", "2026-03-14"), ("OS", "2026-06-01")]
    np.testing.assert_array_equal(patient.series[1].pixels(), slices[:2])
    np.testing.assert_array_equal(patient.series[0].pixels(native=True), slices[2:].astype(np.uint16) * 200)
    assert patient.scans.to_frame()["spacing_down_mm"].tolist() == pytest.approx([0.0039] * 5)
