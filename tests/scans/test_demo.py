from octreview.domain.patient import Patient
from octreview.scans.acquisition import read_acquisition
from octreview.scans.demo import export
from octreview.scans.demo.patients import EYES, VISITS
from octreview.scans.folder import ScanFolder


def test_a_drawn_eye_has_three_visits_with_localizer_and_spacing_and_is_drawn_once(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "EYES", EYES[3:4])
    monkeypatch.setattr(export, "SLICES", 3)
    folder = ScanFolder(export.write_demo(tmp_path))
    scans = folder.scans()
    (eye,) = Patient.of(scans).eyes
    assert tuple(visit.date for visit in eye.visits) == VISITS and {scan.patient for scan in scans} == {"Synthetic 2"}
    (series,) = eye.visits[0].series
    acquisition = read_acquisition(folder, series)
    assert acquisition.localizer and "synthetic" in acquisition.scanner
    assert series.geometry.spacing and len(series.geometry.positions) == 3
    monkeypatch.setattr(export, "write_visit", None)
    assert export.write_demo(tmp_path) == tmp_path
