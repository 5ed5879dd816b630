"""These functions find what the training dialog offers. They are slow, so they run in the background."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from octreview.errors import UserError
from octreview.models.saved import SEGMENTER, STARTERS, SavedModel
from octreview.training.config.recipe import Recipe, opening_comment, read_toml, recipe_names, recipe_path
from octreview.training.runs.request import Request
from octreview.training.runs.study import study_path

RECIPE_FOR_KIND = {"moe": "default", "cascade": "cascade", "cnn": "baseline", "segmenter": "segmenter"}


@dataclass(frozen=True)
class Method:
    """A method is a recipe or a study, given by its name or file."""

    source: str
    is_study: bool = False


@dataclass(frozen=True)
class MethodDetails:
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


def details_of(method: Method, folder: Path, settings: tuple[str, ...]) -> MethodDetails:
    request = Request(Path(), folder, (method.source,), settings=settings)
    if method.is_study:
        request = replace(request, study=method.source, as_study=True)
    recipe = next(iter(request.runs().values()))
    path = study_path(method.source) if method.is_study else recipe_path(method.source)
    seeds = request.design().seeds if method.is_study else (recipe.seed,)
    name = _free_name(folder, "tuned" if recipe.start_from and not recipe.is_segmenter else path.stem)
    return MethodDetails(opening_comment(path), recipe, seeds, name)


def _free_name(folder: Path, stem: str) -> str:
    names = (f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not (folder / name).exists())


def earlier_models(sources: Sequence[str]) -> list[SavedModel]:
    models = {}
    for source in (*STARTERS, SEGMENTER, *sources):
        with suppress(UserError):  # a cross-validation, or a folder that has gone
            model = SavedModel.open_any(source)
            models[model.source] = model
    return list(models.values())


def gpus() -> list[str]:
    from octreview.inference.devices import available_devices

    return [name for name in available_devices() if name != "cpu"]
