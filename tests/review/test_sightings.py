"""A sighting that was lost would let a later grade count as blind."""

from octreview.review.readers.sightings import Sightings


def test_a_sighting_that_meets_a_full_disk_is_written_with_the_next(full_disk):
    sightings = Sightings()
    with full_disk(5):
        sightings.log("Ann", ["first"])
    sightings.log("Ann", ["second"])
    assert Sightings().were_seen("Ann", [["first"], ["second"], ["third"]]) == [True, True, False]


def test_a_line_that_was_cut_short_spoils_no_other(full_disk):
    with full_disk(5):
        Sightings().log("Ann", ["first"])
    Sightings().log("Ann", ["second"])
    assert Sightings().were_seen("Ann", [["second"]]) == [True]
