import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.errors import UserError
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.inference.calibration import calls_of
from octreview.inference.engine import Engine
from octreview.jobs.worker import attempt
from octreview.models.card import seen_key
from octreview.models.saved import save_card
from octreview.models.seen import with_training_scans
from octreview.models.weights import load_network
from octreview.reports.figures import few_tested
from octreview.reports.studies.tables import write_study
from octreview.scans.decoding.decode import read_frame
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import no_progress
from octreview.training.config.recipe import Loss, load_recipe
from octreview.training.data.dataset import survey
from octreview.training.data.preparation import Preparer
from octreview.training.fit.losses import KeptClassLoss
from octreview.training.runs.request import Request
from octreview.training.runs.study import StudyFolder

pytestmark = pytest.mark.usefixtures("no_checkpoints")
BARELY = ("schedule.cycles=1", "optimiser.learning_rate=1e-12")


def test_the_starter_keeps_its_weights_and_the_rows_of_its_classes_beside_a_new_one(
    synthetic, tmp_path, set_up, tiny, starter
):
    data = shutil.copytree(synthetic, tmp_path / "data", ignore=shutil.ignore_patterns("DME", "CNV"))
    (data / "ERM").mkdir()
    for path in synthetic.glob("CNV/*"):
        shutil.copy(path, data / "ERM" / path.name.replace("CNV", "ERM"))
    model = attempt(set_up(data, tmp_path / "run", "default", *tiny, *BARELY, "start_from=moe"), "cpu")[0].model
    assert (model.card.classes, model.card.started_from) == (["CNV", "DME", "DRUSEN", "ERM", "NORMAL"], "MoE")
    assert starter.card.limits in model.card.limits and "Kermany" in model.card.trained_on
    assert "only 0 CNV, 0 DME, 2 DRUSEN, 2 ERM, 2 NORMAL scans" in few_tested(model.card)
    assert set(starter.card.seen) < set(model.card.seen)
    ours, theirs = load_network(model), load_network(starter)
    torch.testing.assert_close(ours.mixtures[2].restore.weight, theirs.mixtures[2].restore.weight.half().float())
    torch.testing.assert_close(ours.backbone.fc.weight[[0, 1, 2, 4, 5]], theirs.backbone.fc.weight)
    assert not any(torch.allclose(ours.backbone.fc.weight[3], row, atol=1e-4) for row in theirs.backbone.fc.weight)


def test_no_scan_that_the_first_model_knows_is_tested(synthetic, tmp_path, set_up, tiny, read_csv):
    some = shutil.copytree(synthetic, tmp_path / "some", ignore=shutil.ignore_patterns("*-?00[34]-*"))
    first = attempt(set_up(some, tmp_path / "first", "default", *tiny, *BARELY), "cpu")[0].model
    settings = (*tiny, f"start_from={first.folder}")
    run = set_up(synthetic, tmp_path / "second", "default", *settings, "split.shares=[0.2, 0.2, 0.6]")
    tested = [row["path"] for row in read_csv(run.path / "split.csv") if row["subset"] == "test"]
    assert 0 < len(tested) < 24
    assert {seen_key(read_frame(synthetic / path).digest) for path in tested}.isdisjoint(first.card.seen)

    def subset(run, name):
        return {row["path"] for row in read_csv(run / "split.csv") if row["subset"] == name}

    third = set_up(some, tmp_path / "third", "default", *settings, "split.seed=1")
    unseen = subset(tmp_path / "first", "test")
    assert subset(third.path, "test") == unseen
    for path in unseen:
        (some / path).unlink()
    with pytest.raises(UserError, match="could not be tested"):
        set_up(some, tmp_path / "fourth", "default", *settings)


def test_a_class_with_one_patient_is_learned_but_not_tested_and_a_lacking_class_is_named(
    synthetic, tmp_path, set_up, tiny, events
):
    data = shutil.copytree(synthetic, tmp_path / "data", ignore=shutil.ignore_patterns("DME", "DRUSEN-300[1-4]*"))
    run = set_up(data, tmp_path / "run", "default", *tiny, *BARELY, "start_from=moe")
    subsets, notes = attempt(run, "cpu")[0].model.card.subsets, str(events(run.path, "note"))
    assert [own.scans for own in subsets.values()] == [
        {"CNV": 6, "DME": 0, "DRUSEN": 2, "NORMAL": 6, "OTHER": 0},
        *[{"CNV": 2, "DME": 0, "DRUSEN": 0, "NORMAL": 2, "OTHER": 0}] * 2,
    ]
    assert all(words in notes for words in ("No scan is DME", "nothing of DRUSEN", "Of the 4 test scans it calls"))


def calls_on(model, label):
    pixels = np.stack([model.card.network.framing.framed(synthetic_scan(label, seed)) for seed in range(8)])
    probabilities = Engine(model, "cpu", exact=True).run(pixels)["probabilities"]
    return [model.card.classes[index] for index in calls_of(probabilities, model.card)]


def without(synthetic, tmp_path, *patterns):
    return shutil.copytree(synthetic, tmp_path / "without", ignore=shutil.ignore_patterns(*patterns))


def test_the_starter_still_finds_a_class_that_the_grades_lack(synthetic, tmp_path, set_up, starter, gpu):
    short = ("start_from=moe", "schedule.cycles=1", "schedule.batch_size=9", "schedule.min_updates=2", "precision=fp32")
    model = attempt(set_up(without(synthetic, tmp_path, "DME"), tmp_path / "run", "default", *short), gpu)[0].model
    assert calls_on(model, "DME") == calls_on(starter, "DME") == ["DME"] * 8
    assert "DME" not in calls_on(model, "CNV")
    torch.testing.assert_close(*(load_network(each).backbone.bn1.running_mean for each in (model, starter)))


def test_the_loss_never_presses_a_kept_class_and_only_a_new_class_must_outbid_it():
    logits = torch.tensor([[0.0, 5, 0, 0]] * 2, requires_grad=True)
    loss = KeptClassLoss(["CNV", "DME", "ERM", "NORMAL"], ["DME"], DEFAULT_CLASSES, torch.device("cpu"))
    loss(logits, torch.tensor([3, 2]), torch.ones(3), Loss()).backward()
    normal, new = logits.grad
    assert normal[1] == new[1] == 0 and normal[3] < 0 and new[2] < normal[3]
    assert normal.sum() == pytest.approx(0, abs=1e-6) and new.sum() < -0.4


@pytest.fixture
def other_patients(tmp_path):
    """Scans that a model of `synthetic` has not seen, of every class but one."""

    def write(lacking, renamed=None):
        for index, label in enumerate(sorted(set(DEFAULT_CLASSES) - {lacking})):
            name = (renamed or {}).get(label, label)
            (tmp_path / "others" / name).mkdir(parents=True)
            for patient in range(100 * index + 100, 100 * index + 104):
                picture = Image.fromarray(synthetic_scan(label, patient))
                picture.save(tmp_path / "others" / name / f"{name}-{patient}-1.png", compress_level=1)
        return tmp_path / "others"

    return write


@pytest.mark.parametrize(("lacking", "staged"), [("DME", "true"), ("NORMAL", "true"), ("DME", "false")])
def test_a_cascade_still_finds_a_class_that_the_grades_lack(train_small, other_patients, lacking, staged):
    settings = ("network.resizer=plain", "network.view=retina", f"network.staged={staged}")
    first = train_small("cascade-paper", *settings, "heads.epochs=60")[0].model
    second = train_small("cascade-paper", *settings, f"start_from={first.folder}", path=other_patients(lacking))[
        0
    ].model
    assert second.card.classes == first.card.classes and second.identity != first.identity
    assert calls_on(second, lacking).count(lacking) >= calls_on(first, lacking).count(lacking) - 1 > 3


def test_a_cascade_whose_heads_could_not_keep_a_class_is_refused(synthetic, tmp_path, set_up):
    with pytest.raises(UserError, match=r"No scan is DME.*Set network.head=mlp"):
        set_up(
            without(synthetic, tmp_path, "DME"), tmp_path / "run", "cascade", "start_from=cascade", "network.head=svm"
        )


@pytest.mark.parametrize("recipe", ["baseline", "cascade-paper"])
def test_a_kept_class_is_in_a_studys_cross_validation(recipe, train_small, other_patients, tmp_path, cache):
    loop = ("schedule.cycles=1", "schedule.min_updates=1", "precision=fp32")
    first = train_small(recipe, *loop)[0].model
    network = (f"network.backbone={first.card.network.backbone}", "network.input_size=128", "heads.epochs=1")
    settings = (*loop, *network, f"start_from={first.folder}", "split.protocol=folds", "split.folds=2")
    request = Request(other_patients("DME"), tmp_path / "study", (recipe,), "", (1,), settings, as_study=True)
    request.set_up(cache, no_progress)
    (run,) = request.runs()
    predictions = list(attempt(run, "cpu")[0].fold_predictions.values())
    assert "p_DME" in predictions[-1].read_text("utf-8") and "nan" not in run.report.read_text("utf-8")
    assert not any("DME" in heading for table in write_study(StudyFolder(request.out)) for heading in table.rows[0])


@pytest.mark.parametrize(
    ("renamed", "setting", "classes"),
    [
        ({"CNV": "AMD"}, "seed=1", ["AMD", "DME", "NORMAL", "OTHER"]),
        ({}, "normal_against_abnormal=true", ["ABNORMAL", "NORMAL"]),
    ],
)
def test_a_class_that_a_label_stands_for_is_not_kept_beside_it(
    other_patients, tmp_path, set_up, renamed, setting, classes
):
    run = set_up(other_patients("DRUSEN", renamed), tmp_path / "run", "default", "start_from=moe", setting)
    assert run.data()[0].classes == classes


def test_a_patient_is_not_tested_if_only_an_ungraded_scan_shows_that_the_model_knows_them(
    synthetic, tmp_path, starter, cache
):
    folder = ScanFolder(synthetic)
    scans = folder.scans()
    graded, ungraded = scans[::2], scans[1::2]
    known = [scan for scan in ungraded if not scan.patient.endswith("4")]
    digests = [reading.digest for reading in folder.check(known, cache)]
    model = shutil.copytree(starter.folder, tmp_path / "model")
    save_card(model, with_training_scans(starter.card, known, digests, []))
    preparer = Preparer(survey(folder, graded, cache, no_progress), ungraded)
    (partition,) = preparer.prepare(load_recipe("default", [f"start_from={model}"]), no_progress).parts
    assert [graded[index].patient[-1] for index in partition.test] == ["4"] * 4


def test_a_cascade_keeps_its_autoencoder_and_gets_new_heads(train_small, events):
    first, _ = train_small("cascade-paper")
    second, out = train_small("cascade-paper", f"start_from={first.model.folder}", "normal_against_abnormal=true")
    resizers = (load_network(each.model).resizer.state_dict() for each in (first, second))
    torch.testing.assert_close(*resizers)
    assert {event["part"] for event in events(out, "epoch")} == {"stage one MLP"}


@pytest.mark.parametrize(
    ("recipe", "model", "cause"),
    [
        ("cascade", "moe", "same network"),
        ("cascade-paper", "cascade", "tuned_block=3"),
        ("default", "x", "not a model"),
    ],
)
def test_a_model_that_does_not_fit_the_recipe_is_refused(synthetic, tmp_path, set_up, recipe, model, cause):
    with pytest.raises(UserError, match=cause):
        set_up(synthetic, tmp_path / "run", recipe, f"start_from={model}")
    assert not (tmp_path / "run").exists()


def test_fine_tuning_an_adapted_model_keeps_what_adapting_taught_it(synthetic, tmp_path, set_up, octreview, events):
    clinic = shutil.copytree(synthetic, tmp_path / "clinic")
    for old, new in (("DRUSEN", "swapped"), ("NORMAL", "DRUSEN"), ("swapped", "NORMAL")):
        (clinic / old).rename(clinic / new)
    first = shutil.copytree(clinic, tmp_path / "first", ignore=shutil.ignore_patterns("*-?004-*"))
    octreview("adapt", first, "--out", tmp_path / "adapted")
    settings = (*BARELY, "precision=fp32", "schedule.batch_size=8", "schedule.min_updates=1")
    run = set_up(clinic, tmp_path / "run", "default", *settings, f"start_from={tmp_path / 'adapted'}")
    card = attempt(run, "cpu")[0].model.card
    assert len(card.calibration.corrections) == 1 and card.test["accuracy"].value > 0.8
    assert "It keeps the corrections of MoE adapted." in [note["text"] for note in events(run.path, "note")]
