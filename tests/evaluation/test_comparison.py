import pytest
from scipy.stats import ttest_rel

from octreview.errors import UserError
from octreview.evaluation.comparison import compare_files
from octreview.evaluation.folds import by_fold, folds_of
from octreview.evaluation.predictions_file import read_predictions


def write(path, wrong, scans=range(40)):
    """Even scans are CNV and odd ones NORMAL, in four folds of ten."""
    labels, answers = ("CNV", "NORMAL"), ("0.9,0.1", "0.1,0.9")
    rows = [f"{n}.png,{n},{labels[n % 2]},{answers[(n + (n in wrong)) % 2]},{n // 10}" for n in scans]
    path.write_text("\n".join(["path,patient,label,p_ABNORMAL,p_NORMAL,fold", *rows]))
    return path


def test_scans_pair_by_path_whatever_their_order(tmp_path):
    first = write(tmp_path / "a.csv", {0})
    second = write(tmp_path / "b.csv", {0, 1, 2, 10, 20, 21, 30}, reversed(range(41)))
    result = compare_files(first, second)
    assert (result["scans"], result["unpaired"], result["calls_differ"]) == (40, 1, 6)
    accuracy = result["figures"]["accuracy"]
    assert (
        accuracy["difference"] == pytest.approx(0.15) and 0 < accuracy["interval"][0] < 0.15 < accuracy["interval"][1]
    )
    assert accuracy["t_test_p"] == pytest.approx(ttest_rel([0.9, 1, 1, 1], [0.7, 0.9, 0.8, 0.9]).pvalue)


def test_a_file_does_not_differ_from_itself(tmp_path, octreview):
    file = write(tmp_path / "a.csv", {0, 5, 17})
    accuracy = compare_files(file, file)["figures"]["accuracy"]
    assert (accuracy["interval"], accuracy["t_test_p"]) == ([0, 0], None)
    assert "the calls differ on 0" in octreview("compare", file, file)


def test_files_that_disagree_on_a_label_are_refused(tmp_path):
    first, second = write(tmp_path / "a.csv", ()), tmp_path / "b.csv"
    second.write_text(first.read_text("utf-8").replace("\n3.png,3,NORMAL", "\n3.png,3,CNV"))
    with pytest.raises(UserError, match=r"3\.png different labels"):
        compare_files(first, second)


def test_stage_ones_sensitivity_is_that_of_abnormal(tmp_path):
    file = read_predictions(write(tmp_path / "a.csv", {0, 2, 11}))
    figures = by_fold(file.scored, folds_of(file))
    assert (figures["sensitivity"].tolist(), figures["specificity"].tolist()) == ([0.6, 1, 1, 1], [1, 0.8, 1, 1])


def test_compare_lists_the_scans_whose_calls_differ(tmp_path, octreview, read_csv):
    for name, second in {"a.csv": "0.9,0.1", "b.csv": "0.2,0.8"}.items():
        (tmp_path / name).write_text(f"path,patient,label,p_CNV,p_DME\nx,1,CNV,0.9,0.1\ny,2,DME,{second}\n")
    octreview("compare", tmp_path / "a.csv", tmp_path / "b.csv", "--out", out := tmp_path / "d.csv")
    assert [row["path"] for row in read_csv(out)] == ["y"]


def test_a_scan_that_either_model_has_seen_is_left_out_of_both(tmp_path, octreview):
    def write_marked(name, marks):
        rows = [f"{number}.png,{number},CNV,0.9,0.1,{mark}" for number, mark in enumerate(marks)]
        (tmp_path / name).write_text("\n".join(["path,patient,label,p_CNV,p_DME,seen", *rows]))
        return tmp_path / name

    first = write_marked("a.csv", ["yes", "yes", "", "", ""])
    second = write_marked("b.csv", ["yes", "", "yes", ""])
    result = compare_files(first, second)
    assert (result["scans"], result["seen"], result["unpaired"]) == (1, 3, 1)
    assert "its patient: 3 scans" in octreview("compare", first, second)
    assert compare_files(first, second, include_seen=True)["scans"] == 4
    assert "--include-seen" in octreview("compare", first, write_marked("c.csv", ["", "", "yes"]), fails=True)
    assert "--include-seen" in octreview("evaluate", write_marked("d.csv", ["yes"]), fails=True)
