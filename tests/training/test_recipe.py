import pytest

from octreview.errors import UserError
from octreview.models.saved import SavedModel
from octreview.training.config.recipe import load_recipe, recipe_names


@pytest.mark.parametrize("name", recipe_names())
def test_every_shipped_recipe_loads(name):
    assert load_recipe(name).name == name


@pytest.mark.parametrize(("name", "plain"), [("moe", "default"), ("cascade", "cascade")])
def test_a_starter_has_the_network_of_its_own_recipe_and_of_the_one_that_fine_tunes_it(name, plain):
    assert SavedModel.open(name).card.network == load_recipe(f"starter-{name}").network == load_recipe(plain).network


def test_a_file_extends_a_recipe_and_settings_come_last(tmp_path):
    (tmp_path / "mine.toml").write_text('\ufeffextends = "default"\nseed = 3\n[schedule]\ncycles = 2', encoding="utf-8")
    recipe = load_recipe(str(tmp_path / "mine.toml"), ["seed=4", "precision=fp32", "augmentation.zoom=[1, 2]"])
    assert (recipe.name, recipe.seed, recipe.precision, recipe.augmentation.zoom) == ("mine", 4, "fp32", (1, 2))
    assert (recipe.schedule.cycles, recipe.schedule.min_updates) == (2, 600)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("extends = 'mine.toml'", "extends itself"),
        ("[network]\nkind = 'cascade'\nbackbone = 'hf-hub:someone/net'", "backbone"),
        ("[network]\nkind = 'cascade'\nbackbone = 'vgg16.tv_in1k'\ntuned_block = 4", "needs a DenseNet"),
        ("[split]\nshares = [0.5, 0.1, 0.1]", "add up to 1"),
        ("seed = ", "not valid TOML"),
        ("[schedule]\ncycles = 0", "schedule.cycles"),
        ("[augmentation]\nzoom = [2, 1]", "lowest, highest"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_recipe(str(tmp_path / "mine.toml"))


def test_another_kind_of_network_inherits_only_the_keys_that_it_knows():
    network = load_recipe("default", ["network.input_size=96", "network.kind=cnn"]).network
    assert (network.kind, network.input_size) == ("cnn", 96)


def test_fine_tuning_is_gentler_unless_a_later_recipe_or_a_setting_says_otherwise(tmp_path):
    (own := tmp_path / "own.toml").write_text('extends = "default"\nstart_from = "moe"\noptimiser.learning_rate = 0.5')
    recipes = (
        load_recipe("default"),
        load_recipe("default", ["start_from=moe"]),
        load_recipe("default", ["schedule.min_updates=7", "start_from=moe"]),
        load_recipe(str(own)),
    )
    pairs = [(each.optimiser.learning_rate, each.schedule.min_updates) for each in recipes]
    assert pairs == [(3e-4, 600), (3e-5, 100), (3e-5, 7), (0.5, 100)]
