"""Work is counted in function calls, which unlike time do not depend on the machine."""

import cProfile
import io
import tracemalloc

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate, generate_frames

from octreview.scans.folder import ScanFolder
from octreview.scans.formats import blocks

FEW, MANY = 20, 120


def calls(work):
    with cProfile.Profile() as profile:
        work()
    return sum(entry.callcount for entry in profile.getstats())


def flat_frames(count):
    return np.arange(count, dtype=np.uint8)[:, None, None] * np.ones((32, 128), np.uint8)


def write_jpeg_dicom(path, frames, write_dicom, **encapsulation):
    file = dcmread(write_dicom(path, frames, uid.JPEGBaseline8Bit))
    file.PixelData = encapsulate(list(generate_frames(file.PixelData, number_of_frames=len(frames))), **encapsulation)
    file.save_as(path)


def write_palette_tiff(path, frames, _):
    first, *rest = (Image.fromarray(frame).convert("P") for frame in frames)
    first.save(content := io.BytesIO(), "TIFF", save_all=True, append_images=rest)
    path.write_bytes(content.getvalue())


def write_deep_data_sets(path, frames, _):
    with h5py.File(path, "w") as file:
        for number, frame in enumerate(frames):
            file[f"scan{number}"] = frame.astype(np.uint16)


WRITERS = {
    "offsets.dcm": write_jpeg_dicom,
    "no-offsets.dcm": lambda *given: write_jpeg_dicom(*given, has_bot=False),
    "fragments.dcm": lambda *given: write_jpeg_dicom(*given, has_bot=False, fragments_per_frame=3),
    "offsets-and-fragments.dcm": lambda *given: write_jpeg_dicom(*given, fragments_per_frame=3),
    "pages.tif": lambda path, frames, _: tifffile.imwrite(path, frames, compression="zlib"),
    "palette.tif": write_palette_tiff,
    "arrays.npz": lambda path, frames, _: np.savez_compressed(path, *frames),
    "data-sets.h5": write_deep_data_sets,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_frame_costs_the_same_however_many_its_file_has(tmp_path, write_dicom, name):
    def calls_for_last_frames(count):
        WRITERS[name](path := tmp_path / f"{count}-{name}", flat_frames(count), write_dicom)
        folder = ScanFolder(path)
        scans = folder.scans()
        assert [folder.read(scan).native[0, 0] for scan in scans] == list(range(count))
        return calls(lambda: folder.read_all(scans[-5:]))

    assert calls_for_last_frames(MANY) < 1.05 * calls_for_last_frames(FEW)


def test_a_compressed_chunk_of_many_frames_is_unpacked_once(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("scans", data=flat_frames(50), chunks=(20, 32, 128), compression="gzip")
    reads, read = [], h5py.Dataset.__getitem__
    monkeypatch.setattr(h5py.Dataset, "__getitem__", lambda *given: reads.append(1) or read(*given))
    monkeypatch.setattr(blocks, "KEPT_BYTES", 1)
    folder = ScanFolder(tmp_path)
    assert [folder.read(scan).pixels[0, 0] for scan in folder.scans()] == list(range(50))
    assert len(reads) == 3


@pytest.mark.parametrize("line", ["D:/x/{}/image.png,CNV", "lost{}/image.png,CNV", "image.png,"])
def test_a_table_takes_work_in_step_with_its_lines_though_all_files_are_namesakes(tmp_path, line):
    def calls_for_each_line(count):
        for number in range(count):
            (root := tmp_path / f"set{count}").joinpath(str(number)).mkdir(parents=True)
            (root / str(number) / "image.png").touch()
        (root / "t.csv").write_text("\n".join(["file,label", *map(line.format, range(count))]))
        return calls(ScanFolder(root).scans) / count

    calls_for_each_line(1)  # so that no import is counted
    assert calls_for_each_line(MANY) < 1.05 * calls_for_each_line(FEW)


def test_a_tables_other_columns_are_not_kept_in_memory(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / "t.csv").write_text("file,label\na.png,CNV")
    ScanFolder(tmp_path).scans()  # the memory that imports take is not the table's
    header = ",".join(["file", "label", *map("feature{}".format, range(100))])
    (table := tmp_path / "t.csv").write_text(header + ("\na.png,CNV" + ",0.123456789012345" * 100) * 1000)
    tracemalloc.start()
    (scan,) = ScanFolder(tmp_path).scans()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scan.label == "CNV" and peak < table.stat().st_size
