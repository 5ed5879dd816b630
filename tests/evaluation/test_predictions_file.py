import pytest
from sklearn.metrics import f1_score, matthews_corrcoef

from octreview.errors import UserError
from octreview.evaluation.predictions_file import evaluate_file
from octreview.reports.figures import evaluation_tables


def evaluate(tmp_path, *lines):
    (tmp_path / "p.csv").write_text("\n".join(lines))
    return evaluate_file(tmp_path / "p.csv")


def test_another_tools_file_is_called_by_its_largest_probability(tmp_path):
    figures = evaluate(tmp_path, "Patient;Label;P_cnv;P_Normal", "1;cnv;0,8;0,2", "2;Normal;0,6;0,4")
    assert (figures["classes"], figures["confusion"]) == (["CNV", "NORMAL"], [[1, 0], [1, 0]])


def test_the_prediction_column_is_the_call_and_every_row_left_out_is_counted(tmp_path):
    rows = ["1,B,B,0.6,0.4", "2,A,,0.9,0.1", "3,,A,0.9,0.1", "4,AMD,A,0.9,0.1"]
    figures = evaluate(tmp_path, "patient,label,prediction,p_A,p_B", *rows)
    counts = [figures[name] for name in ("scans", "no_call", "unlabelled", "other_label")]
    assert (figures["accuracy"], figures["coverage"], counts) == (1, 0.5, [1, 1, 1, 1])


@pytest.mark.parametrize(
    ("row", "cause"),
    [("1,A,A,80,20", "line 2: .* add up to 1"), ("1,A,C,1,0", "'C' has no p_ column"), ("1,,A,1,0", "no row with")],
)
def test_a_file_that_cannot_be_scored_says_why(tmp_path, row, cause):
    with pytest.raises(UserError, match=cause):
        evaluate(tmp_path, "patient,label,prediction,p_A,p_B", row)


def test_a_scan_pasted_twice_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"line 3: a\.png is listed twice"):
        evaluate(tmp_path, "path,patient,label,p_A,p_B", "a.png,1,A,1,0", "a.png,1,A,1,0")


def test_two_spellings_of_an_id_are_resampled_as_one_patient(tmp_path):
    def with_patients(*patients):
        answers = ("A,0.9,0.1", "B,0.6,0.4", "B,0.2,0.8", "A,0.3,0.7")
        return evaluate(tmp_path, "patient,label,p_A,p_B", *map(",".join, zip(patients, answers, strict=True)))

    figures = with_patients("P007", "p7", "p8", "p9")
    assert figures == with_patients("x", "x", "y", "z") and figures["patients"] == 3
    assert figures["intervals"] != with_patients("w", "x", "y", "z")["intervals"]


def test_another_disease_is_an_error_even_where_the_likeliest_class_is_right(tmp_path):
    rows = ["1,A,ok,A,.9,.1", "2,A,other,,.9,.1", "3,B,ok,B,.1,.9", "4,B,unfamiliar,,.1,.9", "5,B,,Other,.6,.4"]
    figures = evaluate(tmp_path, "patient,label,status,prediction,p_A,p_B", *rows)
    truth, calls = list("AABB"), ["A", "other", "B", "other"]
    assert figures["accuracy"] == figures["balanced_accuracy"] == 0.5
    assert figures["mcc"] == pytest.approx(matthews_corrcoef(truth, calls))
    assert figures["macro_f1"] == pytest.approx(f1_score(truth, calls, labels=["A", "B"], average="macro"))
    assert [figures[name] for name in ("scans", "other", "unfamiliar", "no_call")] == [4, 2, 1, 1]
    assert evaluation_tables(figures)[-1] == [
        ["Label \\ call", "A", "B", "other", "unfamiliar"],
        ["A", "1", "0", "1", "0"],
        ["B", "0", "1", "1", "1"],
    ]


def test_another_disease_is_abnormal(tmp_path):
    rows = ["1,ERM,other,.1,.9", "2,NORMAL,other,.1,.9"]
    assert evaluate(tmp_path, "patient,label,status,p_ABNORMAL,p_NORMAL", *rows)["confusion"] == [[1, 0], [1, 0]]
