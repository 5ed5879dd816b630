import shutil

import numpy as np
import pytest
import torch
from outlined import TINY, outlined_scan, write_outlined_folder
from PIL import Image

from octreview.domain.outline import Lesion
from octreview.errors import UserError
from octreview.jobs.worker import attempt
from octreview.models.saved import SavedModel
from octreview.support.parallel import no_progress
from octreview.training.config.recipe import Augmentation
from octreview.training.runs.request import Request
from octreview.training.runs.run_folder import RunFolder
from octreview.training.segmenter import augment, examples
from octreview.training.segmenter.targets import Targets, flags_of, lesion_bit

RECIPE = "segmenter-from-imagenet"
SHORT = (*TINY, "schedule.min_updates=4")


@pytest.fixture
def outlined(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "MOST_NON_SCANS", 4)
    return write_outlined_folder(tmp_path / "outlined")


def test_the_command_trains_a_segmenter_that_measure_takes_and_predict_refuses(
    octreview, outlined, tmp_path, read_csv, events
):
    run = tmp_path / "run"
    settings = [word for setting in (*TINY, "schedule.min_updates=70") for word in ("--set", setting)]
    printed = octreview("train", outlined, "--recipe", RECIPE, "--out", run, *settings)
    assert "Dice, intraretinal fluid" in printed and "Mean error of the BM" in printed

    card = SavedModel.open_segmenter(run).card
    assert card.test["error_ilm"].value < 3 and card.test["error_bm"].value < 3
    assert [event["cycle"] for event in events(run, "cycle")] == [1, 2]
    split = read_csv(run / "split.csv")
    assert len({(row["patient"], row["subset"]) for row in split}) == 8
    tested = [row["path"] for row in split if row["subset"] == "test" and row["label"] == "With lines"]
    assert [row["path"] for row in read_csv(run / "test_outlines.csv")] == tested

    octreview("measure", outlined / "images", "--model", run, "--out", tmp_path / "m.csv")
    assert len(read_csv(tmp_path / "m.csv")) == 11
    assert "is a segmenter" in octreview("predict", outlined, "--model", run, "--out", tmp_path / "p.csv", fails=True)


def test_a_run_that_is_cut_off_while_it_learns_from_its_own_outlines_ends_as_an_unbroken_one(
    outlined, set_up, tmp_path, device
):
    def power_cut(task, done, total):
        if (task, done) == ("Training", 3):
            raise KeyboardInterrupt

    whole, broken = (set_up(outlined, tmp_path / name, RECIPE, *SHORT, "checkpoint_seconds=0") for name in "ab")
    expected = attempt(whole, device)[0].model
    with pytest.raises(KeyboardInterrupt):
        attempt(broken, device, power_cut)
    resumed = attempt(broken, device)[0].model
    assert resumed.card.test.keys() == expected.card.test.keys()
    if device == "cpu":
        assert resumed.identity == expected.identity


def test_the_starter_is_fine_tuned_on_a_folder_in_which_every_picture_has_only_a_mask(
    outlined, set_up, tmp_path, events
):
    shutil.rmtree(outlined / "lines")
    for name in "ijk":
        Image.new("L", (160, 120)).save(outlined / f"masks/eye {name}.png")
    settings = ("precision=fp32", "network.input_size=64", "schedule.min_updates=1", "schedule.cycles=1")
    card = attempt(set_up(outlined, tmp_path / "run", "segmenter", *settings), "cpu")[0].model.card
    assert card.started_from == "Segmenter" and "dice_irf" in card.test and "error_bm" not in card.test
    assert "On the same test scans Segmenter has" in events(tmp_path / "run", "note")[-1]["text"]


def test_a_mask_that_changes_during_a_run_is_named(outlined, set_up, tmp_path):
    run = set_up(outlined, tmp_path / "run", RECIPE, *SHORT)
    for mask in (outlined / "masks").iterdir():
        Image.new("L", (160, 120)).save(mask)
    with pytest.raises(UserError, match=r"The outline of images/eye .\.png was changed"):
        attempt(run, "cpu")


def test_a_folder_that_cannot_be_learned_from_is_refused_before_the_run(outlined, set_up, tmp_path):
    def refusal(*settings):
        with pytest.raises(UserError) as error:
            set_up(outlined, tmp_path / "run", RECIPE, *SHORT, *settings)
        return str(error.value)

    assert "is a classifier" in refusal("start_from=moe")
    assert "two meanings" in refusal("masks.srf=[1]")
    Image.new("L", (160, 120), 255).save(outlined / "masks/eye b.png")
    assert "eye b.png holds the number 255" in refusal()
    Image.new("L", (80, 60)).save(outlined / "masks/eye b.png")
    assert "eye b.png is 80 × 60, but its scan is 160 × 120" in refusal()
    shutil.rmtree(outlined / "lines")
    assert "no lines to learn from" in refusal()
    shutil.rmtree(outlined / "masks")
    assert "this folder has none" in refusal()
    assert not (tmp_path / "run").exists()


def test_lines_and_masks_follow_the_pixels_through_augmentation_and_made_lesions(monkeypatch):
    monkeypatch.setattr(augment, "SHADOW_CHANCE", 0)
    monkeypatch.setattr(augment, "BLANK_SIDE_CHANCE", 0)
    picture, mask, lines = (torch.from_numpy(part)[None].repeat_interleave(48, 0) for part in outlined_scan(1))
    flags = torch.from_numpy(flags_of(mask.numpy()))
    recipe = Augmentation(flip=True, rotation=4, shift=0.03, horizontal_scale=(0.6, 1.4), bend=0.02, made_lesions=1)
    torch.manual_seed(0)
    given = Targets(flags, lines, torch.ones_like(lines), torch.ones(48, 160))
    grey, targets = augment.augment_outlined(picture[:, None] / 255, given, 100, recipe)

    def brightness_at(heights):
        return grey[:, 0].gather(1, heights.long().clamp(0, 99)[:, None])[:, 0]

    ilm, rpe, bm = targets.lines.unbind(1)
    in_frame = targets.line_weights[:, 0] > 0
    assert (brightness_at(ilm - 2)[in_frame] < 0.2).float().mean() > 0.99
    assert (brightness_at(ilm + 2)[in_frame] > 0.25).float().mean() > 0.99
    assert (brightness_at(rpe) > 0.6).float().mean() > 0.97
    rows = torch.arange(100)[:, None] + 0.5
    for lesion, top, bottom in ((Lesion.IRF, ilm, rpe), (Lesion.SRF, ilm, rpe), (Lesion.PED, rpe, bm)):
        inside = targets.flags & lesion_bit(lesion) > 0
        assert inside.any() and not (inside & ((rows < top[:, None]) | (rows > bottom[:, None]))).any()
    assert np.median(grey[:, 0][targets.flags == lesion_bit(Lesion.SRF)]) < 0.2


def test_a_run_learns_a_readers_outlines_as_they_were_when_it_was_made(outlined, octreview, cache, tmp_path, events):
    given = tmp_path / "given"
    for name in ("masks", "lines"):
        shutil.move(outlined / name, given / name)
    importing = ("outlines", outlined, "--import", given, "--reader", "Ann", "--replace", "--legend")
    octreview(*importing, "1=srf")
    settings = (*TINY, "schedule.min_updates=1", "schedule.cycles=1")
    request = Request(outlined, tmp_path / "run", (RECIPE,), settings=settings, reference="ann", device="cpu")
    request.set_up(cache, no_progress)
    octreview(*importing, "1=irf")
    card = attempt(RunFolder(tmp_path / "run"), "cpu")[0].model.card
    assert "dice_srf" in card.test and "dice_irf" not in card.test and "one reader's outlines" in card.trained_on
    assert events(tmp_path / "run", "cycle")[0]["validation_loss"] > 0
    refusal = octreview("train", outlined, "--recipe", RECIPE, "--reference", "Bo", "--out", tmp_path / "b", fails=True)
    assert "Readers with outlines here: Ann" in refusal
