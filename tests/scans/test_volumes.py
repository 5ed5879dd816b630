import errno
import os
import shutil
import tracemalloc

import eyepy
import h5py
import numpy as np
import pytest
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate, generate_frames
from scanner_files import write_vol

from octreview.domain.geometry import Geometry, Pattern, Position
from octreview.domain.patient import Series
from octreview.imaging.frames.framing import Framing
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import ScanFolder


def opened(path):
    folder, findings = ScanFolder(path), ListingNotes()
    return [folder.read(scan) for scan in folder.walk(findings)], findings


def pixels_of(path):
    readings, _ = opened(path)
    assert [reading.problem for reading in readings if reading.problem] == []
    return np.stack([reading.pixels for reading in readings])


def problem_of(path):
    (reading,), _ = opened(path)
    assert reading.pixels is None
    return reading.problem


LOSSLESS = (
    *(uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian),
    *(uid.RLELossless, uid.JPEG2000Lossless, uid.JPEGLSLossless, uid.JPEGLosslessSV1),
)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("syntax", LOSSLESS, ids=lambda syntax: syntax.keyword)
def test_dicom_gives_the_same_pixels_however_it_is_compressed(tmp_path, slices, write_dicom, syntax, bits):
    frames = slices if bits == 8 else slices.astype(np.uint16) * 257
    assert np.array_equal(pixels_of(write_dicom(tmp_path / "a.dcm", frames, syntax, bits=bits)), slices)


def test_lossy_dicom_is_read(tmp_path, slices, write_dicom):
    assert (
        np.abs(pixels_of(write_dicom(tmp_path / "a.dcm", slices, uid.JPEGBaseline8Bit)) - slices.astype(int)).max() < 8
    )


@pytest.mark.parametrize(("bits", "white", "factor"), [(8, 255, 1), (12, 4095, 16), (16, 4095, 16), (16, 65535, 16)])
def test_monochrome1_is_turned_over(tmp_path, slices, write_dicom, bits, white, factor):
    frames = (white - slices.astype(int) * factor).astype(np.uint8 if bits == 8 else np.uint16)
    assert np.array_equal(pixels_of(write_dicom(tmp_path / "a.dcm", frames, colours="MONOCHROME1", bits=bits)), slices)


def test_a_dark_slice_is_not_brightened(tmp_path, slices, write_dicom):
    dark = np.concatenate([slices[:1] // 8, slices])
    assert np.array_equal(pixels_of(write_dicom(tmp_path / "a.dcm", dark.astype(np.uint16) * 16, bits=16)), dark)


def test_a_clinics_dicom_export(tmp_path, slices, write_dicom):
    write_dicom(tmp_path / "IM0001", slices)
    write_dicom(tmp_path / "1.2.840.7", slices[0], SOPClassUID=uid.OphthalmicPhotography8BitImageStorage, Modality="OP")
    write_dicom(tmp_path / "scout.dcm", slices[0], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    write_dicom(tmp_path / "ct.dcm", slices[0], SOPClassUID=uid.CTImageStorage, Modality="CT")
    unknown = {"PatientID": "Anonymous", "ImageLaterality": "", "StudyDate": "", "SharedFunctionalGroupsSequence": []}
    for name, place in zip("abc", (10, 2, 1), strict=True):
        write_dicom(tmp_path / "series" / name, slices[0], SeriesInstanceUID="1.2", InstanceNumber=place, **unknown)
    (tmp_path / "README").write_text("Exported on Monday")
    readings, findings = opened(tmp_path)
    scans = [reading.scan for reading in readings]
    assert [(scan.path, scan.frame) for scan in scans] == [
        *(("IM0001", frame) for frame in range(5)),
        *((f"series/{name}", 0) for name in "cba"),
    ]
    facts = [(scan.patient, scan.eye, scan.iso_date, scan.spacing) for scan in (scans[0], scans[-1])]
    assert facts == [("P 7", "OS", "2026-03-14", (0.0113, 0.0039)), ("", "", "", None)]
    assert len({scan.volume for scan in scans} - {""}) == 2
    assert {reason.split()[1]: own.count for reason, own in findings.skipped.items()} == {
        "localizer": 2,
        "but": 1,
        "a": 1,
    }


def test_what_cannot_be_read_names_the_export_that_can(tmp_path, slices, write_dicom):
    path = write_dicom(tmp_path / "cirrus.dcm", slices, uid.JPEG2000Lossless, Manufacturer="Carl Zeiss Meditec")
    assert np.array_equal(pixels_of(path), slices)
    file = dcmread(path)
    file.PixelData = encapsulate([frame[::-1] for frame in generate_frames(file.PixelData, number_of_frames=5)])
    file.save_as(path)
    assert "scrambled DICOM; export" in problem_of(path)

    for name in ("a.FDA", "a.fds"):
        (tmp_path / name).write_bytes(b"closed")
        assert problem_of(tmp_path / name).startswith("Topcon's closed format; export")


@pytest.mark.parametrize("kept", [0.001, 0.5, 0.99])
@pytest.mark.parametrize("kind", ["plain.dcm", "compressed.dcm", "a.npy", "a.npz", "a.h5"])
def test_a_truncated_volume_gives_no_slice(tmp_path, slices, write_dicom, kind, kept):
    path = tmp_path / kind
    if kind.endswith("dcm"):
        write_dicom(path, slices, uid.JPEG2000Lossless if kind[0] == "c" else uid.ExplicitVRLittleEndian)
    elif kind.endswith("h5"):
        with h5py.File(path, "w") as file:
            file["scans"] = slices
    else:
        (np.savez if kind.endswith("z") else np.save)(path, slices)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    assert "truncated" in problem_of(path) or "damaged" in problem_of(path)


def test_limits_and_misnamed_files_are_refused_by_their_headers(tmp_path, slices, write_dicom):
    assert "limit of 4,096 frames" in problem_of(write_dicom(tmp_path / "a.dcm", slices, NumberOfFrames=10**8))
    assert "limit of 64,000,000" in problem_of(write_dicom(tmp_path / "b.dcm", slices, Rows=60_000, Columns=60_000))
    assert "correct its extension" in problem_of(write_dicom(tmp_path / "c.jpg", slices))
    with h5py.File(tmp_path / "d.h5", "w") as file:
        file.create_dataset("scans", (10**9, 512, 512), np.uint8, chunks=(1, 512, 512))
    assert "limit of 200,000 frames" in problem_of(tmp_path / "d.h5")
    for name in ("e.dcm", "e.vol", "e.jpg", "e.tif"):
        (tmp_path / name).write_text("<html>Not found</html>")
        assert problem_of(tmp_path / name).startswith("not a ")


@pytest.mark.parametrize("kind", ["a.dcm", "a.npy", "a.h5"])
def test_one_frame_is_read_without_the_others(tmp_path, slices, write_dicom, kind):
    volume, path = np.tile(slices, (30, 1, 1)), tmp_path / kind
    if kind == "a.h5":
        with h5py.File(path, "w") as file:
            file["scans"] = volume
    else:
        (np.save if kind == "a.npy" else write_dicom)(path, volume)
    folder = ScanFolder(path)
    scans = folder.scans()
    tracemalloc.start()
    reading = folder.read(scans[77])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(reading.pixels, volume[77]) and peak < volume.nbytes / 10


@pytest.mark.parametrize(
    "arrange",
    [np.asarray, np.asfortranarray, lambda a: a[..., None], lambda a: a[:, None] / 255, lambda a: np.moveaxis(a, 0, 2)],
)
def test_a_numpy_stack_in_any_usual_shape(tmp_path, slices, arrange):
    np.save(tmp_path / "a.npy", arrange(slices))
    np.savez_compressed(tmp_path / "a.npz", labels=np.arange(5), images=arrange(slices), masks=slices // 128)
    assert np.array_equal(pixels_of(tmp_path), np.concatenate([slices] * 2))


def test_an_ambiguous_stack_is_refused_and_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((496, 512, 128), np.uint8))
    assert "frames first or last" in problem_of(tmp_path / "a.npy")
    np.save(tmp_path / "b.npy", np.empty((40, 40), object))
    assert opened(tmp_path / "b.npy")[0] == []


def test_hdf5_volumes_keep_their_attributes_and_leave_other_arrays(tmp_path, slices):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["v10/oct"], file["v2/oct"] = slices[2:], slices[:2]
        file["v2/slo"], file["v2/segmentation"] = slices[0], slices[:2]
        file["v2"].attrs.update(patient="7", eye="R", date="2026-01-05")
    readings, findings = opened(tmp_path)
    assert np.array_equal(pixels_of(tmp_path), slices) and sum(own.count for own in findings.skipped.values()) == 2
    assert [(each.scan.patient, each.scan.eye) for each in readings] == [("7", "OD")] * 2 + [("", "")] * 3
    assert len({each.scan.volume for each in readings}) == 2


def test_raw_heidelberg_values_get_the_display_transform(tmp_path, slices):
    path = write_vol(tmp_path / "a.vol", slices)
    assert np.array_equal(pixels_of(path), slices)
    scan = opened(path)[0][0].scan
    assert (scan.patient, scan.eye, scan.iso_date, scan.spacing) == ("Müller-1", "OS", "2026-03-14", (0.0113, 0.0039))
    path.write_bytes(path.read_bytes()[:-9])
    assert "truncated" in problem_of(path)
    (circle,), _ = opened(write_vol(path, slices[:1], pattern=2))
    assert (circle.scan.pattern, circle.scan.position) == ("circle", None) and np.array_equal(circle.pixels, slices[0])


def test_the_heidelberg_samples_read_as_eyepy_reads_them(shared):
    vol, xml = shared / "data/formats/test_volume.vol", shared / "data/formats/heidelberg_xml"
    assert np.array_equal(pixels_of(vol), eyepy.import_heyex_vol(vol).data)
    for path in (xml, xml / "test_dummy.xml"):
        assert np.array_equal(pixels_of(path), eyepy.import_heyex_xml(xml).data)
    readings, _ = opened(shared / "data/formats")
    facts = {(each.scan.patient, each.scan.eye, each.scan.iso_date, each.scan.spacing) for each in readings}
    assert len(readings) == 20 and facts == {("Study-01", "OD", "2000-01-01", (0.011819, 0.003872))}


def test_an_xml_export_orders_its_pictures_and_keeps_its_series_apart(tmp_path, synthetic):
    def image(kind, name):
        address = f"<ImageData><ExamURL>file:///C:\\Export\\{name}</ExamURL></ImageData>"
        return f"<Image><ImageType><Type>{kind}</Type></ImageType>{address}</Image>"

    for name in ("A1.png", "F0.PNG", "C3.png", "D4.png"):
        shutil.copy(next(synthetic.glob("CNV/*")), tmp_path / name)
    volume = image("LOCALIZER", "C3.png") + "".join(image("OCT", name) for name in ("F0.png", "A1.png", "lost.png"))
    series = f"<Series><Laterality>L</Laterality>{volume}</Series>"
    series += f"<Series><Type>Circle</Type>{image('OCT', 'D4.png')}</Series>"
    (tmp_path / "e.XML").write_text(f"<HEDX><BODY><Patient><ID>42</ID><Study>{series}</Study></Patient></BODY></HEDX>")
    readings, _ = opened(tmp_path)
    assert [(each.scan.path, each.scan.eye, each.problem[:8]) for each in readings] == [
        ("F0.PNG", "OS", ""),
        ("A1.png", "OS", ""),
        ("lost.png", "OS", os.strerror(errno.ENOENT).lower()[:8]),
        ("D4.png", "", ""),
    ]
    assert readings[-1].scan.pattern == "circle"
    assert {each.scan.patient for each in readings} == {"HEYEX 42"}


@pytest.mark.parametrize(
    ("wrapping", "encoding"),
    [
        ("{}", "utf-8-sig"),
        ("<Study>{}</Study>", "utf-16"),
        ('<HEDX xmlns="urn:h"><Patient>{}</Patient></HEDX>', "utf-8"),
    ],
)
def test_a_part_of_an_xml_export_finds_its_renamed_pictures(tmp_path, wrapping, encoding):
    names = {"FA10": "LOCALIZER [FA10.jpg].jpg", "FB20": "z [FB20.jpg].jpg", "B20": "OD_b20.png", "C30": "C30.tif"}
    images = ""
    for stem, name in names.items():
        (tmp_path / name).touch()
        kind = "LOCALIZER" if stem == "FA10" else "OCT"
        images += f"<Image><ImageType><Type>{kind}</Type></ImageType>"
        images += f"<ImageData><ExamURL>file:///C:\\Export\\{stem}.jpg</ExamURL></ImageData></Image>"
    (tmp_path / "series.xml").write_text(wrapping.format(f"<Series>{images}</Series>"), encoding)
    (tmp_path / "other.xml").write_text("<Series><Episode/></Series>")
    notes = ListingNotes()
    scans = ScanFolder(tmp_path).scans(notes)
    assert [(scan.path, scan.volume) for scan in scans] == [(name, "series.xml 1") for name in list(names.values())[1:]]
    assert [skipped.examples for skipped in notes.skipped.values()] == [["other.xml"], [names["FA10"]]]


def test_one_array_file_is_split_and_remembered_frame_by_frame(tmp_path, synthetic, set_up, tiny):
    from octreview.jobs.worker import attempt

    folder = ScanFolder(synthetic)
    scans = folder.scans()
    (data := tmp_path / "data").mkdir()
    np.save(data / "all.npy", np.stack([folder.read(scan, Framing("whole", 64, 64)).pixels for scan in scans]))
    lines = (f"all.npy,{frame},{scan.label},{scan.patient}\n" for frame, scan in enumerate(scans))
    (data / "labels.csv").write_text("file,frame,label,patient\n" + "".join(lines))
    run = set_up(data, tmp_path / "run", "default", *tiny, "schedule.cycles=1")
    card, (stack, (partition,)) = attempt(run, "cpu")[0].model.card, run.data()
    assert not card.patients_may_overlap
    assert [frame for frame in range(40) if not card.has_seen(stack.digests[0], frame)] == partition.test.tolist()


def geometry_of(path):
    return Series(tuple(ScanFolder(path).scans())).geometry


@pytest.mark.parametrize("stated_pattern", [0, 3])
def test_a_vol_file_gives_each_slices_position(tmp_path, slices, stated_pattern):
    geometry = geometry_of(write_vol(tmp_path / "a.vol", slices, stated_pattern))
    assert (geometry.pattern, geometry.positions[0], geometry.runs_upwards) == ("raster", ((1, 5), (7, 5)), True)
    assert geometry.slice_spacing == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("lines", "pattern", "slice_spacing"),
    [
        ([(1, 2, 7, 2), (1, 2.5, 7, 2.5)], "raster", 0.5),
        ([(1, 4, 7, 4), (4, 1, 4, 7)], "radial", None),
        ([(1, 4, 7, 4)], "line", None),
        ([(1, 2, 7, 2), (1, 3, 7, "NaN")], "", None),
    ],
)
def test_an_xml_export_gives_its_pattern(tmp_path, lines, pattern, slice_spacing):
    image = (
        "<Image><ImageType><Type>OCT</Type></ImageType><ImageData><ExamURL>{}.png</ExamURL></ImageData>"
        "<OphthalmicAcquisitionContext><Start><Coord><X>{}</X><Y>{}</Y></Coord></Start>"
        "<End><Coord><X>{}</X><Y>{}</Y></Coord></End></OphthalmicAcquisitionContext></Image>"
    )
    images = "".join(image.format(number, *line) for number, line in enumerate(lines))
    (tmp_path / "e.xml").write_text(f"<HEDX><Patient><Study><Series>{images}</Series></Study></Patient></HEDX>")
    geometry = geometry_of(tmp_path)
    assert (geometry.pattern, geometry.slice_spacing, geometry.runs_upwards) == (pattern, slice_spacing, False)


@pytest.mark.parametrize(("stated_gap", "slice_spacing"), [(0.12, 0.12), (0.2, None), (None, None)])
def test_dicom_gives_positions_only_if_it_confirms_their_scale(
    tmp_path, slices, write_dicom, stated_gap, slice_spacing
):
    groups = [Dataset() for _ in slices]
    for number, group in enumerate(groups):
        group.OphthalmicFrameLocationSequence = [location := Dataset()]
        location.ReferenceCoordinates = [400 - 10 * number, 100, 400 - 10 * number, 600]
        group.PixelMeasuresSequence = [measures := Dataset()]
        measures.PixelSpacing, measures.SliceThickness = [0.0039, round(6 / slices.shape[2], 8)], stated_gap
    geometry = geometry_of(write_dicom(tmp_path / "a.dcm", slices, PerFrameFunctionalGroupsSequence=groups))
    assert (geometry.pattern, geometry.runs_upwards) == ("raster", bool(slice_spacing))
    assert geometry.slice_spacing == pytest.approx(slice_spacing, abs=1e-5)


def test_a_missing_slice_does_not_change_the_slice_spacing():
    positions = tuple(Position((0, y), (6, y)) for y in (0, 0.25, 0.5, 1))
    assert Geometry(Pattern.RASTER, None, positions).slice_spacing == 0.25


@pytest.mark.parametrize(("name", "height"), [("heidelberg-healthy", 7.484 - 1.497), ("heidelberg-amd", 7.766 - 1.553)])
def test_real_heidelberg_volumes_run_upwards(shared, name, height):
    geometry = geometry_of(shared / "data/check/volumes" / name)
    assert geometry.runs_upwards and geometry.slice_spacing == pytest.approx(height / 48)
