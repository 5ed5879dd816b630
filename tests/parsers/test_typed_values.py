"""Whatever is typed into a cell or an option is understood or refused."""

import datetime
import math

import pytest
from damage import JUNK, for_any, mistyped, unless_refused
from hypothesis import strategies as st
from reading_centre import fluid_form

from octreview.analysis.validation.numbers import numbers_among
from octreview.analysis.validation.operating_point import parse_sensitivity
from octreview.domain.classes import parse_mapping
from octreview.domain.geometry import Pattern
from octreview.domain.patient_id import canonical_id
from octreview.domain.protocol import Direction, ScanProtocol, parse_protocol
from octreview.domain.scan import Laterality
from octreview.domain.vocabulary import Vocabulary
from octreview.models.saved import SavedModel
from octreview.models.timm_config import parse_classes, parse_numbers, parse_share, parse_size
from octreview.reports.errors.pairs import parse_pair
from octreview.review.follow_up.acuity import parse_acuity
from octreview.review.project.circumstances import parse_calls, parse_selection
from octreview.scans.dates import read_dates
from octreview.scans.fields import EYES, eye_of, iso_date, known_id, millimetres, position_of, slice_gap_of
from octreview.training.runs.request import parse_seeds

DATES = st.dates(datetime.date(1990, 1, 1), datetime.date(2025, 12, 31))
CERTAIN_SPELLINGS = ("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d %H:%M", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y")
OPEN_SPELLINGS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m-%d-%y", "%y-%m-%d")
SIZES = st.integers(50, 3000).map(lambda hundredths: hundredths / 100)


@for_any(st.lists(DATES, min_size=1, max_size=4), st.sampled_from(CERTAIN_SPELLINGS + OPEN_SPELLINGS), examples=100)
def test_a_column_of_dates_is_read_rightly_or_said_to_be_in_doubt(dates, spelling):
    written = {date.strftime(spelling): date for date in dates}
    column = read_dates(written)
    assert column.dates.items() <= written.items()
    assert spelling in OPEN_SPELLINGS or not column.problems


@for_any(st.sampled_from(["14 Mar 2026 10:05", "2026-03-14", "14/3/26", "46095.5"]).flatmap(mistyped), examples=100)
def test_a_mistyped_date_is_a_date_or_a_problem(text):
    column = read_dates([text])
    assert [*column.dates, *column.problems] == [text]


@for_any(st.sampled_from(sorted(EYES)), st.sampled_from(sorted(EYES)), st.sampled_from(["{} ({})", "{}/{} eye"]))
def test_two_words_name_an_eye_only_if_they_agree(one, other, spelling):
    expected = EYES[one] if EYES[one] == EYES[other] else Laterality.UNKNOWN
    assert eye_of(spelling.format(one.lower(), other)) == expected


@for_any(st.lists(JUNK | st.floats() | st.none(), min_size=4, max_size=4), examples=100)
def test_any_field_of_a_header_is_sound_or_unknown(values):
    first = values[0]
    assert all(0 < side < 1 for side in (*(millimetres(*values[:2]) or ()), slice_gap_of(first) or 0.5))
    position, date = position_of(*values), iso_date(str(first))
    assert position is None or 0 < position.length < math.inf
    assert date is None or date.year > 1900
    assert known_id(first) in ("", str(first).strip())


@for_any(st.text("Pé-", max_size=3), st.integers(0, 999), st.integers(0, 999))
def test_ids_are_one_patient_if_only_case_and_leading_zeros_differ(letters, number, other):
    assert (canonical_id(f"{letters}{number:05}") == canonical_id(f"{letters.swapcase()}{other}")) == (number == other)


@for_any(SIZES, SIZES, SIZES, st.sampled_from(Direction))
def test_a_protocol_reads_back(width, height, depth, direction):
    expected = ScanProtocol(width, depth, Pattern.RASTER, height, direction=direction)
    assert parse_protocol(f"Raster:{width}×{height}x{depth}, {direction}") == expected


@for_any(st.lists(st.integers(-(10**8), 10**8), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_column_of_numbers_reads_back_as_any_country_writes_it(hundredths, marks):
    written = {f"{number / 100:,.2f}".translate(str.maketrans(",.", marks)): number / 100 for number in hundredths}
    assert numbers_among("age", written) == written


PARSERS = {
    "raster:6 x 6 x 1.9,upwards": lambda text: parse_protocol(text.replace(" ", "")),
    "0.485,0.456,0.406": lambda text: parse_numbers(text, "mean"),
    "224x320": parse_size,
    "0.875": parse_share,
    "CNV,NORMAL": parse_classes,
    "MoE: CNV; Cascade: DME": parse_calls,
    "Random sample": parse_selection,
    "17,29": parse_seeds,
    "AMD=CNV,DRUSEN": lambda text: parse_mapping([text]),
    "DRUSEN:CNV": parse_pair,
    "95%": parse_sensitivity,
    "6/9 +2": parse_acuity,
    "CNV, DME, NORMAL": Vocabulary.parse,
    "120.5 µm": fluid_form().by_code["height"].parse,
    "tear; atrophy": fluid_form().by_code["others"].parse,
}


@pytest.mark.parametrize("sound", PARSERS)
@for_any(st.data(), examples=25)
def test_a_mistyped_value_is_understood_or_refused_in_one_line(sound, data):
    assert PARSERS[sound](sound)
    unless_refused(PARSERS[sound], data.draw(mistyped(sound)))


@pytest.mark.parametrize("parse", [parse_size, SavedModel.open])
def test_an_endless_value_is_refused(parse):
    assert unless_refused(parse, "9" * 5000) is None
