import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from octreview.errors import UserError
from octreview.review.follow_up.acuity import parse_acuity

LETTERS = {
    85: ["6/6", "20/20", "0.0 logMAR", "1.0 decimal", "85", "85 letters", "ETDRS 85", "85L", "6/6 ua", "20/20cc"],
    70: [
        "6/12",
        "20 / 40",
        "logMAR 0.3",
        "0,30 LogMAR",
        ".5 dec",
        "6/12 (ph)",
        "70 ETDRS letters",
        "6/12 with glasses",
    ],
    72: ["6/12+2", "20/40 +2 PH"],
    69: ["20/40-1", "6/12\N{MINUS SIGN}1", "6/12 (-1)"],
    80: ["6/7.5", "6/7,5", "+0.1"],
    90: ["-0.1", "-0.10 logMAR"],
    20: ["3/60", "20/400"],
    2: ["2 letters"],
    0: ["CF", "cf at 1 m", "CF 3ft", "HM", "LP", "PL", "NLP", "NPL", "hand movements", "1/60"],
}


def test_every_usual_notation_keeps_its_text_and_gives_its_letters():
    for letters, notations in LETTERS.items():
        for written in notations:
            assert parse_acuity(f" {written} ") == (written, pytest.approx(letters, abs=0.4))


@pytest.mark.parametrize("written", ["0.1", "1", "1,0", ".5 ph"])
def test_a_bare_decimal_could_be_either_scale_and_is_never_guessed(written):
    with pytest.raises(UserError, match="Say which scale"):
        parse_acuity(written)


def test_anything_else_is_refused():
    for written in ("", "good", "6/0", "0/6", "60/6", "120", "9 logMAR", "0 decimal", "6/9/2026", "5 logmar letters"):
        with pytest.raises(UserError, match="not an acuity"):
            parse_acuity(written)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"0169/.,+-( l٣", "logmar", "dec", "ph", "cf"]), max_size=7).map("".join))
def test_no_text_gives_letters_off_the_chart_or_another_error(written):
    try:
        assert 0 <= parse_acuity(written).letters <= 100
    except UserError as error:
        assert "\n" not in str(error)
