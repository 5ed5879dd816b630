"""Recipes, cards, timm's configurations and a run's files are read whole, or refused in one line."""

import json
import shutil
from pathlib import Path

import pytest
import tomli_w
from damage import JUNK, corrupted, for_any, mistyped, unless_refused, with_wrong_value
from hypothesis import strategies as st

from octreview.analysis.validation.operating_point import OperatingPoint
from octreview.models.saved import CARD_FILE, SavedModel
from octreview.models.timm_config import CONFIG_FILE, read_config, stated_in
from octreview.training.config.recipe import load_recipe, recipe_names
from octreview.training.runs.history import read_history
from octreview.training.runs.run_folder import RunFolder
from octreview.training.runs.study import make_study

RUN = Path(__file__).parents[1] / "samples" / "run-0.3"
RECIPE = """extends = "default"
start_from = "moe"
network = {kind = "moe", input_size = 64, preprocessing = 1}
split.shares = [0.7, 0.1, 0.2]
[fine_tuning]
schedule.cycles = 2
"""
STUDY = 'title = "T"\nseeds = [1, 2]\nset = ["seed=1"]\nrows = [{name = "a", recipe = "baseline", set = []}]\n'
TIMM_CONFIG = {
    "architecture": "resnet18",
    "label_names": ["CNV", "NORMAL"],
    "model_args": {"global_pool": "avg"},
    "pretrained_cfg": {"input_size": [3, 224, 224], "mean": [0.5] * 3, "crop_pct": 0.9, "crop_mode": "center"},
}
POINT = OperatingPoint(target="CNV", sensitivity=0.9, thresholds={"moe": {"scan": 0.4}}, chosen_on=["ab:0"])


def keys_of(fields, prefix=""):
    for key, value in fields.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from keys_of(value, f"{prefix}{key}.")


def written(path, text):
    path.write_text(text, "utf-8")
    return path


def stored(name):
    return json.loads((RUN / name).read_text("utf-8"))


@pytest.mark.parametrize("name", ["default", "cascade", "segmenter"])
def test_a_recipe_reads_back_from_its_file_and_from_settings(tmp_path, name):
    recipe = load_recipe(name)
    fields = recipe.model_dump(mode="json")
    assert load_recipe(str(written(tmp_path / "r.toml", tomli_w.dumps(fields)))) == recipe
    settings = [f"schedule.{key}={json.dumps(value)}" for key, value in fields["schedule"].items()]
    assert load_recipe("baseline", settings).schedule == recipe.schedule


@for_any(
    st.sampled_from(recipe_names()),
    st.lists(st.tuples(st.sampled_from([*keys_of(stored("recipe.json"))]) | JUNK, JUNK).map("=".join), max_size=2),
    st.booleans(),
    examples=60,
)
def test_any_setting(name, settings, fine_tunes):
    recipe = unless_refused(load_recipe, name, ["start_from=moe"] * fine_tunes + settings)
    assert recipe is None or recipe.model_validate(recipe.model_dump()) == recipe


@for_any(mistyped(RECIPE, only=r"[\w.]+(?=[\"\n,}\]])"))
def test_a_mistyped_recipe(new_folder, text):
    recipe = unless_refused(load_recipe, str(written(new_folder() / "r.toml", text)))
    assert recipe is None or recipe.network.framing.size


@for_any(mistyped(STUDY, only=r"[\w.]+(?=[\"\n,}\]])"))
def test_a_mistyped_study(new_folder, text):
    path = written(new_folder() / "s.toml", text)
    assert unless_refused(lambda: make_study(str(path), (), (), ()).recipes(path.parent)) != {}


@for_any(with_wrong_value(stored(f"model/{CARD_FILE}")), examples=60)
def test_a_card_with_a_wrong_value(new_folder, fields):
    path = written(new_folder() / CARD_FILE, json.dumps(fields))
    if model := unless_refused(SavedModel.open_any, path.parent):
        written(path, model.card.model_dump_json())
        assert SavedModel.open_any(path.parent) == model


@for_any(with_wrong_value(TIMM_CONFIG))
def test_a_timm_configuration_with_a_wrong_value(new_folder, fields):
    path = written(new_folder() / CONFIG_FILE, json.dumps(fields))
    description = unless_refused(lambda: stated_in(read_config(path.with_name("model.safetensors"))))
    assert description is None or all(isinstance(name, str) for name in description.classes)


@for_any(with_wrong_value(POINT.model_dump()))
def test_an_operating_point_with_a_wrong_value(new_folder, fields):
    path = written(new_folder() / "p.json", json.dumps(fields))
    if point := unless_refused(OperatingPoint.read, path):
        point.save(path)
        assert OperatingPoint.read(path) == point


@for_any(st.sampled_from(["recipe.json", "job.json", "state.json", "scans.json"]), st.data())
def test_a_runs_record_with_a_wrong_value(new_folder, name, data):
    run = RunFolder(shutil.copytree(RUN, new_folder() / "run"))
    written(run.path / name, json.dumps(data.draw(with_wrong_value(stored(name)))))
    unless_refused(lambda: (run.recipe, run.job, run.state(), run.fixed_data()))


@for_any(st.floats(0, 1))
def test_events_that_are_read_while_a_line_is_half_written_add_up_to_the_same(new_folder, share):
    content, path = (RUN / "events.jsonl").read_bytes(), new_folder() / "events.jsonl"
    path.write_bytes(content[: int(share * len(content))])
    history = read_history(path)
    path.write_bytes(content)
    history.catch_up(path)
    assert history == read_history(RUN / "events.jsonl")


@for_any(st.data())
def test_a_damaged_event_costs_no_other(new_folder, data):
    lines = (RUN / "events.jsonl").read_bytes().splitlines()
    sound = data.draw(st.sampled_from(lines))
    damaged = data.draw(corrupted(sound) | with_wrong_value(json.loads(sound)).map(json.dumps).map(str.encode))
    path = new_folder() / "events.jsonl"
    path.write_bytes(b"\n".join([damaged, *lines, b""]))
    assert read_history(path).cycles == read_history(RUN / "events.jsonl").cycles
