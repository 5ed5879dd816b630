"""What the training dialog offers. These read files or load torch, so they run in the background."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from octreview.errors import UserError
from octreview.models.saved import STARTERS, SavedModel
from octreview.training.config.recipe import Recipe, opening_comment, read_toml, recipe_names, recipe_path
from octreview.training.runs.request import Request
from octreview.training.runs.study import study_path

RECIPE_FOR_KIND = {"moe": "default", "cascade": "cascade", "cnn": "baseline"}


@dataclass(frozen=True)
class Method:
    """A recipe or a study, by name or file."""

    source: str
    is_study: bool = False


@dataclass(frozen=True)
class About:
    description: str
    recipe: Recipe  # a study's first
    seeds: tuple[int, ...]
    free_name: str


def offered_recipes() -> list[str]:
    """The starters' own recipes are left out, because their cards describe the starters' scans."""
    first = list(RECIPE_FOR_KIND.values())
    return first + [name for name in recipe_names() if name not in first and not name.startswith("starter")]


def method_in(path: Path) -> Method:
    return Method(str(path), "rows" in read_toml(path))


def about(method: Method, folder: Path, settings: tuple[str, ...]) -> About:
    request = Request(Path(), folder, (method.source,), settings=settings)
    if method.is_study:
        request = replace(request, study=method.source, as_study=True)
    recipe = next(iter(request.runs().values()))
    path = study_path(method.source) if method.is_study else recipe_path(method.source)
    stem = "tuned" if recipe.start_from else path.stem
    name = next(name for number in count(1) if not (folder / (name := f"{stem}-{number}")).exists())
    return About(opening_comment(path), recipe, request.design().seeds if method.is_study else (recipe.seed,), name)


def earlier_models(sources: Sequence[str]) -> list[SavedModel]:
    models = {}
    for source in (*STARTERS, *sources):
        with suppress(UserError):  # a cross-validation, or a folder that has gone
            model = SavedModel.open(source)
            models[model.source] = model
    return list(models.values())


def gpus() -> list[str]:
    from octreview.inference.devices import available_devices

    return [name for name in available_devices() if name != "cpu"]
