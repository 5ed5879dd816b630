"""A circle scan, or one through the optic disc, gets no class wherever an answer is given."""

import json
from dataclasses import replace

from octreview.analysis.cohort import Question, gather
from octreview.domain.classes import ClassMap
from octreview.domain.geometry import Pattern
from octreview.inference.answers import write_folder_predictions
from octreview.inference.predictor import Predictor
from octreview.review.entry import Entry
from octreview.review.urgency import summarise_group, urgency
from octreview.scans.folder import ScanFolder


def test_a_circle_scan_gets_no_class_and_is_counted_apart(scans, starter, cache, octreview, read_csv, tmp_path):
    folder, predictor = ScanFolder(scans), Predictor(starter, cache)
    lines = folder.scans()
    found = [replace(lines[0], pattern=Pattern.CIRCLE), *lines[1:]]
    for outcomes in (predictor.predict(folder, found), predictor.recall(folder, found)):
        assert [outcome.prediction.call for outcome in outcomes[:2]] == ["", "CNV"]
        assert outcomes[0].prediction.verdict == "circle scan"
    assert predictor.recall(folder, lines)[0].prediction.call == "CNV", "the same pixels may be a line scan elsewhere"

    write_folder_predictions(tmp_path / "p.csv", starter.card, outcomes)
    row = read_csv(tmp_path / "p.csv")[0]
    assert (row["status"], row["prediction"]) == ("circle scan", "")
    figures = json.loads(octreview("evaluate", tmp_path / "p.csv", "--json"))
    assert (figures["scans"], figures["no_call"], figures["not_macula"]) == (7, 1, 1)

    model = starter.id
    entries = [Entry(outcome.scan).with_answers({model: outcome.prediction}) for outcome in outcomes]
    cohort = gather(
        Question(entries, entries, {model: starter.card}, {model: ClassMap(starter.card.classes, {})}, model)
    )
    assert {str(reason): left for reason, left in cohort.left_out.items()} == {
        "not of the macula, so given no class": entries[:1]
    }
    assert summarise_group(entries[:2], model).startswith("CNV on scan 2; circle scan on scan 1")
    assert [entry.call(model) for entry in sorted(entries, key=urgency)][-4:] == ["DRUSEN", "", "NORMAL", "NORMAL"]
