"""These are the commands that train and adapt models."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from octreview.cli.opening import folder_at
from octreview.cli.options import MODEL_HELP, ByScan, Device, LabelTable, ProjectFile, Reference, Scans, Settings
from octreview.errors import UserError
from octreview.reports.terminal import print_table, say, say_findings, showing_progress


def train(
    path: Scans,
    out: Annotated[Path, typer.Option("--out", metavar="RUN", help="A new folder, or an unfinished run to resume.")],
    recipe: Annotated[str, typer.Option(metavar="NAME|FILE", help="A shipped recipe, or a TOML file.")] = "default",
    settings: Settings = None,
    reference: Reference = "labels",
    by_scan: ByScan = False,
    device: Device = "auto",
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Train and test a model, or cross-validate a recipe. ImageNet weights are downloaded on first use."""
    from octreview.jobs import foreground
    from octreview.training.runs.request import Request

    folder_at(path, project)
    request = Request(
        path,
        out,
        recipes=(recipe,),
        settings=_settings(settings, by_scan),
        reference=reference,
        project=project,
        device=device,
        table=labels,
    )
    foreground.start(request)


def study(
    path: Scans,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="A new folder, or a study to resume.")],
    name: Annotated[str, typer.Option("--study", metavar="NAME|FILE", help="A shipped study, or a TOML file.")] = "",
    recipes: Annotated[
        list[str] | None,
        typer.Option("--recipe", metavar="NAME|FILE", help="In place of --study: one for each row, reference first."),
    ] = None,
    seeds: Annotated[str, typer.Option(metavar="17,29,43", help="In place of the study's own.")] = "",
    settings: Settings = None,
    reference: Reference = "labels",
    by_scan: ByScan = False,
    device: Annotated[
        str, typer.Option(metavar="NAME", help="auto (every GPU, or else the CPU), cpu, cuda:N or mps.")
    ] = "auto",
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit each run as a Slurm job.")] = False,
    sbatch: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="An option for each Slurm job: partition=gpu.")
    ] = None,
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Train recipes under several seeds on one split, and write tables that compare them."""
    from octreview.jobs import foreground
    from octreview.training.runs.request import Request, parse_seeds
    from octreview.training.runs.study import study_names

    if bool(name) == bool(recipes):
        raise UserError(
            f"Give either --recipe for each row, or --study with a file or one of: {', '.join(study_names())}."
        )
    folder_at(path, project)
    on_slurm = slurm or bool(sbatch)
    request = Request(
        path,
        out,
        recipes=tuple(recipes or ()),
        study=name,
        seeds=parse_seeds(seeds),
        settings=_settings(settings, by_scan),
        reference=reference,
        project=project,
        device=device,
        sbatch=tuple(sbatch or ()) if on_slurm else None,
        as_study=True,
        table=labels,
    )
    foreground.start(request)


def adapt(
    path: Scans,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="A new folder for the adapted model.")],
    model: Annotated[str, typer.Option(metavar="NAME|DIR", help=MODEL_HELP)] = "moe",
    reference: Reference = "labels",
    by_scan: ByScan = False,
    device: Device = "auto",
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Adapt a model to a hundred or so of your own graded scans, and show before and after on patients left out."""
    from octreview.cache import Cache
    from octreview.inference.predictor import Predictor
    from octreview.models.saved import SavedModel
    from octreview.reports.adaptation import adapt_to, before_and_after
    from octreview.scans.corrections import ListingNotes
    from octreview.training.runs.request import Request
    from octreview.training.runs.run_folder import RunFolder

    RunFolder(out).check_free()
    saved = SavedModel.open(model)
    request = Request(path, out, reference=reference, project=project, table=labels)
    notes = ListingNotes()
    with closing(Cache()) as cache, showing_progress() as progress:
        folder, graded, _ = request.labelled_scans(cache, notes)
        predictor = Predictor(saved, cache, device).fetched(progress)
        adaptation = adapt_to(predictor, folder, graded, cache, by_scan, progress)
    say_findings(notes)
    note, rows = before_and_after(adaptation)
    print_table(rows)
    print(note)
    say(f"The adapted model is in {adaptation.save(out).folder}. Give that to --model to use it.")


def resume(
    folder: Annotated[Path, typer.Argument(metavar="RUN|STUDY", help="A run's or a study's folder.")],
    earlier_labels: Annotated[
        bool,
        typer.Option("--earlier-labels", help="Go on with the labels that it began with, although they have changed."),
    ] = False,
) -> None:
    """Go on with a run or study from its last checkpoint."""
    from octreview.jobs import foreground

    foreground.resume(folder, earlier_labels)


def _settings(settings: list[str] | None, by_scan: bool) -> tuple[str, ...]:
    given = tuple(settings or ())
    return (*given, "split.by_scan=true") if by_scan else given
