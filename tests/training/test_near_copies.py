"""A scan that was saved again or resized, and filed under another patient, never faces its original across a split."""

import shutil

import numpy as np
import pytest
from PIL import Image

from octreview.domain.scan import Scan
from octreview.inference.predictor import Predictor
from octreview.reports.adaptation import adapt_to
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import no_progress
from octreview.training.config.recipe import Split
from octreview.training.data.protocol import split_folder, split_names
from octreview.training.data.split import count_patients, may_share_patients
from octreview.training.runs.preview import Previewer
from octreview.training.runs.request import Request


def save_smaller(original, copy):
    copy.parent.mkdir(parents=True, exist_ok=True)
    Image.open(original).resize((400, 388), Image.Resampling.BICUBIC).save(copy, quality=85)


@pytest.fixture(scope="module")
def with_copies(synthetic, tmp_path_factory):
    """The folder, and each copy's original. Every patient's first scan is copied to a patient of its own."""
    folder = shutil.copytree(synthetic, tmp_path_factory.mktemp("copies") / "data")
    originals = {}
    for path in sorted(folder.glob("*/*-1-synthetic.png")):
        label, patient, *_ = path.name.split("-")
        copy = f"{label}/{label}-9{patient}-1.jpg"
        save_smaller(path, folder / copy)
        originals[copy] = f"{label}/{path.name}"
    return folder, originals


def assert_together(originals, paths, sides):
    side = dict(zip(paths, sides, strict=True))
    assert len(originals) == 20 and len(set(side.values())) > 1
    assert [side[copy] for copy in originals] == [side[original] for original in originals.values()]


@pytest.mark.parametrize("setting", ["seed=1", "split.by_scan=true", "split.protocol=folds", "start_from=moe"])
def test_a_run_keeps_them_together_as_its_preview_showed(with_copies, tmp_path, set_up, tiny, setting):
    folder, originals = with_copies
    preview = Previewer().preview(Request(folder, tmp_path / "run", settings=(*tiny, setting)), no_progress)
    data, partitions = set_up(folder, tmp_path / "run", "default", *tiny, setting).data()
    for partition, previewed in zip(partitions, preview.first.parts, strict=True):
        assert_together(originals, [scan.path for scan in data.scans], partition.subset_names)
        assert partition.subset_names == previewed.subset_names


def test_a_folder_is_split_as_a_run_would_split_it(with_copies, tmp_path, set_up, tiny, cache):
    path, originals = with_copies
    folder = ScanFolder(path)
    scans, subsets = split_folder(folder, folder.scans(), Split(), cache, no_progress)
    assert_together(originals, [scan.path for scan in scans], subsets)
    assert subsets == set_up(path, tmp_path / "run", "default", *tiny).data()[1][0].subset_names


def test_without_copies_a_list_of_names_is_split_as_its_folder_is(synthetic, cache):
    folder = ScanFolder(synthetic)
    assert split_names(folder.scans(), Split()) == split_folder(folder, folder.scans(), Split(), cache, no_progress)


def test_adapting_leaves_them_out_together(with_copies, starter, cache):
    path, originals = with_copies
    folder = ScanFolder(path)
    scans = folder.scans()
    adaptation = adapt_to(Predictor(starter, cache), folder, scans, cache, False, no_progress)
    assert_together(originals, [scan.path for scan in scans], adaptation.groups)


def test_a_copy_in_the_data_sets_own_test_folder_is_not_tested(synthetic, tmp_path, set_up):
    folder = shutil.copytree(synthetic, tmp_path / "data" / "train", ignore=shutil.ignore_patterns("*-?004-*")).parent
    shutil.copytree(synthetic, folder / "test", ignore=shutil.ignore_patterns("*-?00[0-3]-*"))
    save_smaller(synthetic / "DME/DME-2000-1-synthetic.png", folder / "test/DME/DME-9-1.jpg")
    data, (partition,) = set_up(folder, tmp_path / "run", "cascade-ucsd").data()
    tested = [data.scans[index].path for index in partition.test]
    assert len(tested) == 8 and "test/DME/DME-9-1.jpg" not in tested
    assert not partition.may_share_patients(data)


def test_the_overlap_check_and_the_count_know_similar_ids_and_copies():
    tested = np.array([True, False])
    similar = [Scan("a", patient="P007"), Scan("b", patient="p7")]
    different = [Scan("a", patient="P007"), Scan("b", patient="p70")]
    assert may_share_patients(similar, [0, 1], tested) and count_patients(similar) == 1
    assert not may_share_patients(different, [0, 1], tested) and count_patients(different) == 2
    assert may_share_patients(different, [0, 0], tested)
