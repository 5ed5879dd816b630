"""A study trains several recipes, each under several seeds, on one split."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, ValidationError, model_validator

from octreview.errors import UserError, cause_of
from octreview.evaluation.named_figures import check_counted_figure, check_figure
from octreview.models.card import Strict
from octreview.support.storage import shipped_folder
from octreview.training.config.recipe import Recipe, Seed, load_recipe, read_toml
from octreview.training.runs.run_folder import RunFolder, read_record, write_record

MAX_RUNS = 1000
USUAL_FIGURES = ("accuracy", "balanced_accuracy", "macro_f1", "rarest sensitivity", "rarest f1")
Task = Literal["stage one", "stage two", "both stages", "all at once"]


class Row(Strict):
    """A row of a study's tables is one recipe with its settings."""

    model_config = ConfigDict(frozen=True)

    name: str = Field(min_length=1, max_length=80)
    recipe: str
    set: tuple[str, ...] = ()

    def folder(self, seed: int) -> str:
        return re.sub(r"\W+", "-", f"{self.name} seed {seed}").strip("-").lower()


class Study(Strict):
    title: str
    seeds: tuple[Seed, ...] = Field(default=(17, 29, 43), min_length=1)
    set: tuple[str, ...] = ()  # for every row
    changed: tuple[str, ...] = ()  # by the user, for every row and after its own
    figures: tuple[Annotated[str, AfterValidator(check_figure)], ...] = Field(default=USUAL_FIGURES, min_length=1)
    tested: tuple[Annotated[str, AfterValidator(check_counted_figure)], ...] = USUAL_FIGURES
    tasks: tuple[Task, ...] = ()  # of a cross-validation; none is all
    patients_drawn: Literal["once for all seeds", "anew for each seed"] = "once for all seeds"
    rows: tuple[Row, ...] = Field(min_length=1)  # the others are compared with the first

    @model_validator(mode="after")
    def _runs_are_distinct(self) -> Self:
        run_count = len(self.rows) * len(self.seeds)
        if run_count > MAX_RUNS:
            raise ValueError(f"a study holds at most {MAX_RUNS:,} runs")
        if len({row.folder(seed) for row in self.rows for seed in self.seeds}) < run_count:
            raise ValueError("each seed and each row's name may be given only once")
        return self

    def recipes(self, beside: Path) -> dict[str, Recipe]:
        """Return each run's recipe by its folder's name. They go seed by seed, so the first results cover every row."""
        loaded = {row: load_recipe(row.recipe, [*self.set, *row.set, *self.changed], beside) for row in self.rows}
        for (row, recipe), (other_row, other_recipe) in combinations(loaded.items(), 2):
            both = f"{row.name} and {other_row.name}"
            if recipe.split != other_recipe.split:
                raise UserError(f"{both} have different [split] settings; a study has one split.")
            if recipe.model_copy(update={"name": other_recipe.name}) == other_recipe:
                raise UserError(f"With these settings {both} would train the same thing.")
        return {
            row.folder(seed): recipe.model_copy(update={"seed": seed})
            for seed in self.seeds
            for row, recipe in loaded.items()
        }


def study_names() -> list[str]:
    return sorted(path.stem for path in (shipped_folder("recipes") / "studies").glob("*.toml"))


def study_path(name: str) -> Path:
    path = shipped_folder("recipes") / "studies" / f"{name}.toml" if name in study_names() else Path(name)
    if not path.is_file():
        raise UserError(f"There is no study {name}. Give a TOML file or one of: {', '.join(study_names())}.")
    return path


def make_study(name: str, recipes: Sequence[str], seeds: Sequence[int], settings: Sequence[str]) -> Study:
    """Load the study `name`, or without a name make a row for each of `recipes`. Any `seeds` replace its own."""
    if name:
        fields = {"title": Path(name).stem} | read_toml(study_path(name))
    else:
        rows = [{"name": Path(recipe).name.removesuffix(".toml"), "recipe": recipe} for recipe in recipes]
        fields = {"title": " against ".join(row["name"] for row in rows), "rows": rows}
    fields["changed"] = settings
    if seeds:
        fields["seeds"] = seeds
    try:
        return Study.model_validate(fields)
    except ValidationError as error:
        raise UserError(f"Study {fields['title']}: {cause_of(error)}.") from error


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / "study.json").exists()

    @property
    def report(self) -> Path:
        """This file is written last, so it shows that all the tables are there."""
        return self.path / "results.md"

    @property
    def problem(self) -> Path:
        """This file says why the tables could not be written."""
        return self.path / "problem.txt"

    @property
    def awaits_tables(self) -> bool:
        if not self.exists or self.report.exists() or self.problem.exists():
            return False
        try:
            return all(run.state().phase == "finished" for run in reversed(self.runs()))
        except UserError:
            return False

    @cached_property
    def study(self) -> Study:
        return read_record(Study, self.path / "study.json")

    def create(self, study: Study) -> None:
        write_record(self.path / "study.json", study)

    def run(self, row: Row, seed: int) -> RunFolder:
        return RunFolder(self.path / row.folder(seed))

    def runs(self) -> list[RunFolder]:
        return [self.run(row, seed) for seed in self.study.seeds for row in self.study.rows]


def runs_in(path: Path) -> list[RunFolder]:
    """Return a study's runs, or the run itself."""
    return StudyFolder(path).runs() if StudyFolder(path).exists else [RunFolder(path)]
