import numpy as np
import pytest

from octreview.evaluation.outlines import pooled, score_scan, with_intervals


def test_figures_count_only_what_is_known_and_resample_patients():
    known = np.ones((3, 1, 4), bool)
    known[1] = False
    lines = np.array([[1, 2, np.nan, 4], [np.nan] * 4, [5, 5, 5, 5]])
    diseased = score_scan(np.array([[1, 1, 2, 0]]), lines + 2, np.array([[1, 0, 0, 1]]), known, lines, False)
    normal = score_scan(np.array([[0, 0, 0, 1]]), lines, np.zeros((1, 4)), known, lines * np.nan, True)
    scores = np.array([diseased, normal])
    assert pooled(scores) == pytest.approx({"dice_irf": 0.4, "error_ilm": 2, "error_bm": 2, "normal_with_fluid": 1})
    figures = with_intervals(scores, np.array([3, 9]))
    assert figures["dice_irf"] == {"value": 0.4, "low": 0, "high": 0.5}
    assert figures["error_ilm"] == {"value": 2}
