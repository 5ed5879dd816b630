import zlib

import h5py
import nibabel
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from octreview.domain.patient import Series
from octreview.scans.folder import ScanFolder

SIDES = (0.0117, 0.0039, 0.12)


@pytest.fixture
def volume(slices):
    return slices[:, ::4, ::3].copy()


def readings_of(path):
    folder = ScanFolder(path)
    return [folder.read(scan) for scan in folder.walk()]


def pixels_of(path):
    readings = readings_of(path)
    assert [reading.problem for reading in readings if reading.problem] == []
    return np.stack([reading.pixels for reading in readings])


def write_metaimage(path, volume, compressed=False):
    content = zlib.compress(volume.tobytes()) if compressed else volume.tobytes()
    header = f"ObjectType = Image\nNDims = 3\nDimSize = {' '.join(map(str, volume.shape[::-1]))}\n"
    header += f"ElementSpacing = {' '.join(map(str, SIDES))}\nElementType = MET_UCHAR\n"
    if compressed:
        header += f"CompressedData = True\nCompressedDataSize = {len(content)}\n"
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".mha":
        path.write_bytes(f"{header}ElementDataFile = LOCAL\n".encode() + content)
    else:
        path.write_text(f"{header}ElementDataFile = {path.stem}.raw\n")
        path.with_suffix(".raw").write_bytes(content)
    return path


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2), (0, 2, 1), (2, 1, 0)])
@pytest.mark.parametrize("has_spacing", [True, False])
def test_nifti_is_upright_whatever_the_order_of_its_axes(tmp_path, volume, name, axes, has_spacing):
    sides = [SIDES[axis] if has_spacing else 1 for axis in axes]
    nibabel.Nifti1Image(volume.T.transpose(axes), np.diag([*sides, 1])).to_filename(tmp_path / name)
    assert np.array_equal(pixels_of(tmp_path), volume)
    assert {scan.spacing for scan in ScanFolder(tmp_path).scans()} == {SIDES[:2] if has_spacing else None}


@pytest.mark.parametrize("name", ["oct.mhd", "oct.mha"])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_metaimage_is_one_volume_with_its_spacing(tmp_path, volume, name, compressed):
    write_metaimage(tmp_path / name, volume, compressed)
    write_metaimage(tmp_path / "reference.mhd", volume // 128)
    assert np.array_equal(pixels_of(tmp_path), volume)
    assert {(scan.volume, scan.spacing) for scan in ScanFolder(tmp_path).scans()} == {(name, SIDES[:2])}
    geometry = Series(tuple(ScanFolder(tmp_path).scans())).geometry
    assert (geometry.pattern, geometry.slice_spacing, geometry.positions) == ("raster", SIDES[2], ())


def test_a_metaimage_is_known_by_its_pixels_and_not_only_by_its_header(tmp_path, volume, cache):
    folder = ScanFolder(write_metaimage(tmp_path / "a/oct.mhd", volume))
    scan = folder.scans()[0]
    before = folder.check([scan], cache)[0].digest
    assert folder.read(scan).digest == before
    (tmp_path / "a/oct.raw").unlink()
    assert "pixels is missing" in readings_of(tmp_path / "a")[0].problem
    (tmp_path / "a/oct.raw").write_bytes(volume[::-1].tobytes())
    assert folder.check([scan], cache)[0].digest not in (before, "")
    assert np.array_equal(folder.read(scan).pixels, volume[-1])


def mark_as_matlab(path):
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("version", [5, 7.3])
def test_matlab_structs_and_cells_are_searched(tmp_path, volume, version):
    path, images = tmp_path / "a.mat", np.moveaxis(volume, 0, 2)
    if version == 5:
        cell = np.empty(len(volume), object)
        cell[:] = list(volume)
        visits = np.array([(images[..., :2], "a"), (images[..., 2:], "b")], [("oct", object), ("name", object)])
        savemat(path, {"a": {"images": images, "masks": images // 128}, "b": cell, "c": visits}, do_compression=True)
    else:
        with h5py.File(path, "w", userblock_size=512) as file:

            def references(arrays):
                return [[file.create_dataset(f"#refs#/{id(array)}", data=array.T).ref] for array in arrays]

            file["a/images"], file["a/masks"] = images.T, images.T // 128
            pictures, halves = list(volume), [images[..., :2], images[..., 2:]]
            file.create_dataset("b", data=references(pictures), dtype=h5py.ref_dtype).attrs["MATLAB_class"] = b"cell"
            file.create_dataset("c/oct", data=references(halves), dtype=h5py.ref_dtype)
        mark_as_matlab(path)
    assert np.array_equal(pixels_of(tmp_path), np.concatenate([volume] * 3))
    volumes = dict.fromkeys(reading.scan.volume for reading in readings_of(tmp_path))
    assert list(volumes) == ["a.mat a.images", "a.mat b", "a.mat c(1).oct", "a.mat c(2).oct"]


def test_a_matlab_struct_past_the_limit_is_refused_before_it_is_loaded(tmp_path):
    savemat(tmp_path / "a.mat", {"small": np.ones(3), "scans": {"images": np.ones(3)}})
    content = bytearray((tmp_path / "a.mat").read_bytes())
    second = 136 + int.from_bytes(content[132:136], "little")
    content[second + 4 : second + 8] = (2**31).to_bytes(4, "little")
    (tmp_path / "a.mat").write_bytes(content)
    assert [reading.problem for reading in readings_of(tmp_path)] == ["larger than the limit of 1 GiB"]


@pytest.mark.parametrize("version", [5, 7.3])
def test_matlab_gives_its_images_and_not_their_annotations(tmp_path, volume, version):
    images = np.moveaxis(volume, 0, 2).astype(float)
    variables = {"images": images, "manualFluid1": images // 128, "layerMaps": images[:, :, :3], "Age": np.ones((1, 1))}
    if version == 5:
        savemat(tmp_path / "a.mat", variables, do_compression=True)
    else:
        with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
            file.update({name: values.T for name, values in variables.items()})
        mark_as_matlab(tmp_path / "a.mat")
    assert np.array_equal(pixels_of(tmp_path), volume)


@pytest.mark.parametrize(("name", "count"), [("a.gif", 1), ("a.gif", 4), ("a.webp", 1), ("a.webp", 4), ("a.jpg", 1)])
def test_gif_and_webp_give_each_of_their_pictures(tmp_path, volume, name, count):
    first, *others = map(Image.fromarray, volume[:count])
    first.save(
        tmp_path / name, "GIF" if name == "a.gif" else "WEBP", save_all=True, append_images=others, lossless=True
    )
    assert np.array_equal(pixels_of(tmp_path), volume[:count])


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.mha", "a.mat"])
def test_a_truncated_container_gives_no_slice(tmp_path, volume, name):
    path = tmp_path / name
    if name == "a.mha":
        write_metaimage(path, volume)
    elif name == "a.mat":
        savemat(path, {"images": volume})
    else:
        nibabel.Nifti1Image(volume.T, np.eye(4)).to_filename(path)
    path.write_bytes(path.read_bytes()[:-30])
    readings = readings_of(path)
    assert readings and all("truncated" in reading.problem or "damaged" in reading.problem for reading in readings)


def test_video_and_heic_say_what_to_export(tmp_path):
    for name in ("a.AVI", "b.heic", "c.jpg"):
        (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic")
    assert [reading.problem.partition("; export")[0] for reading in readings_of(tmp_path)] == [
        "a video",
        *["a HEIC or AVIF picture"] * 2,
    ]


def test_masks_beside_images_are_no_scans(tmp_path):
    scans = ["a/images/1.png", "b/1.jpg", "b/2_seg.png", "c/GT/1.png", "c/label_0/1.png", "d/masks/1.png"]
    scans += ["e/images_and_masks/1.png"]
    masks = ["a/masks/1.png", "a/labels/1.png", "b/1_mask.png", "b/Fluid masks/1.png", "e/ground_truth/1.png"]
    for name in scans + masks:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [scan.path for scan in ScanFolder(tmp_path).scans()] == scans


@pytest.mark.parametrize(("dtype", "scale", "tolerance"), [("f4", 1, 0), ("u2", 65535, 2), ("f8", 3e6, 40)])
def test_linear_intensities_are_shown_as_the_scanner_displays_them(tmp_path, volume, dtype, scale, tolerance):
    linear = (np.exp(volume / 255 * 8.285 - 8.3) - 2.44e-4) * scale
    linear = (linear.round() if dtype == "u2" else linear).astype(dtype)
    if dtype == "f4":
        linear[volume == volume.min()] = np.finfo(np.float32).max
        volume[volume == volume.min()] = 0
    np.save(tmp_path / "a.npy", linear)
    assert np.abs(pixels_of(tmp_path) - volume.astype(int)).max() <= tolerance
    reading = readings_of(tmp_path)[0]
    assert np.array_equal(reading.native, reading.pixels) and reading.levels == (0, 255)


def test_a_displayed_scan_that_is_mostly_black_is_not_taken_for_linear(tmp_path, volume):
    padded = np.pad(volume, ((0, 0), (500, 500), (0, 0)))
    np.save(tmp_path / "a.npy", padded / 255)
    assert np.array_equal(pixels_of(tmp_path), padded)
