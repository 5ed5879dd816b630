"""The `octreview` command. Each command imports what it needs, so that none pays for torch or Qt unasked."""

import io
import json
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from difflib import get_close_matches
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from octreview.cache import Cache
from octreview.errors import UserError, cause_of
from octreview.parallel import Progress
from octreview.reports import figures
from octreview.reports.figures import counted
from octreview.reports.folder_summary import summarise_folder
from octreview.reports.terminal import print_table, say, say_findings, say_left_out, showing_progress
from octreview.review.entry import Entry
from octreview.review.grades import GradeBook
from octreview.review.layouts import open_folder
from octreview.review.project import Project
from octreview.scans.folder import ScanFolder
from octreview.scans.layout import Findings
from octreview.scans.mapping import ClassMap, parse_mapping
from octreview.scans.scan import DETAIL_COLUMNS, SCAN_COLUMNS, Scan, status_of
from octreview.tables import check_destination, write_table

if TYPE_CHECKING:
    from octreview.inference.predictor import Predictor

app = typer.Typer(
    help="Classify, review and grade retinal OCT. `octreview [PATH]` opens the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Scans = Annotated[Path, typer.Argument(metavar="PATH", help="A folder of B-scans, or one scan.")]
OutTable = Annotated[Path, typer.Option("--out", help="The CSV file to write.", callback=check_destination)]
ProjectFile = Annotated[
    Path | None, typer.Option("--project", help="The project file of grades, if not the one in your data folder.")
]
LabelTable = Annotated[
    str,
    typer.Option(
        "--labels", metavar="TABLE|none", help="A table of file, label and patient, if not one in the folder."
    ),
]
Mappings = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="LABEL=CLASS,…", help="The calls that are right for another label: AMD=CNV,DRUSEN."),
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
ByScan = Annotated[bool, typer.Option("--by-scan", help="Split scans that name no patient. Patients may overlap.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print fractions as JSON.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change the recipe: schedule.cycles=3.")
]
Reference = Annotated[str, typer.Option(metavar="labels|adjudicated|READER", help="Whose classes to learn.")]
MODEL_HELP = "A starter model's name, or a model or run folder."


@app.command("open")
def open_window(
    path: Annotated[Path | None, typer.Argument(help="A folder of B-scans, or one scan.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Open synthetic scans.")] = False,
    model: Annotated[list[str] | None, typer.Option(help=f"{MODEL_HELP} May be repeated.")] = None,
    reader: Annotated[str, typer.Option(help="The name to grade under.")] = "",
    blind: Annotated[bool, typer.Option("--blind", help="Hide names, labels, models and other readers.")] = False,
    device: Device = "auto",
    project: ProjectFile = None,
) -> None:
    """Open the window. The word `open` may be left out; add --demo for synthetic scans."""
    from octreview.gui.startup import Options, start
    from octreview.models.saved import SavedModel

    if path and demo:
        raise UserError("Give a folder or --demo, not both.")
    if path:
        _folder(path, project)
    start(Options([SavedModel.open(name) for name in model or ()], path, demo, project, reader.strip(), device, blind))


@app.command()
def scan(
    path: Scans,
    out: OutTable,
    details: Annotated[bool, typer.Option("--details", help="Add each scan's eye, date, volume and spacing.")] = False,
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """List the scans with their patients and labels, and check that each can be read."""
    folder = _folder(path, project, labels)
    scans = folder.scans(findings := Findings())
    with closing(Cache()) as cache, showing_progress() as progress:
        readings = folder.check(scans, cache, progress)
    rows = (each.scan.row(status_of(each.problem)) + each.scan.details() * details for each in readings)
    write_table(out, SCAN_COLUMNS + DETAIL_COLUMNS * details, rows)
    summary = summarise_folder(scans, findings)
    say("\n".join([f"{summary.headline}.", *summary.recognised, *summary.skipped, *summary.warnings]))
    _say_written(out, [reading.problem for reading in readings])


@app.command()
def predict(
    path: Scans,
    out: OutTable,
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = "moe",
    device: Device = "auto",
    exact: Annotated[bool, typer.Option("--exact", help="Plain FP32: slower, and the reference.")] = False,
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Classify every scan. The cascade downloads its ImageNet weights on first use."""
    from octreview.inference.prediction import write_predictions
    from octreview.inference.predictor import Predictor
    from octreview.models.saved import SavedModel
    from octreview.models.seen import seen_by

    folder, saved = _folder(path, project, labels), SavedModel.open(model)
    with closing(Cache()) as cache, showing_progress() as progress:
        predictor = Predictor(saved, cache, device, exact).fetched(progress)
        if device != "auto":
            predictor.engine()  # refuse a wrong device even when every result is cached
        outcomes = list(predictor.predict_all(folder, _scans(folder), progress))
    write_predictions(out, saved.card, outcomes)
    _say_written(out, [outcome.problem for outcome in outcomes])
    if seen := sum(seen_by(saved.card, [each.scan for each in outcomes], [each.digest for each in outcomes])):
        say(f"The model learned from the patients of {seen:,} of these scans, so figures that include them flatter it.")


@app.command()
def split(
    path: Annotated[Path, typer.Argument(metavar="PATH|NAMES.txt", help="A folder, or a list with one path a line.")],
    out: OutTable,
    seed: Annotated[int, typer.Option(min=0)] = 2026,
    by_scan: ByScan = False,
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Split labelled scans 70/10/20 into train, validation and test, with no patient in two subsets."""
    from octreview.scans.labels import labelled, read_name_list
    from octreview.training.split import SUBSETS, deal, group_scans, write_split

    folder = _folder(path, project, labels)
    found = _scans(folder) if path.is_dir() else read_name_list(path)
    scans, digests = labelled(found), []
    if path.is_dir():
        with closing(Cache()) as cache, showing_progress() as progress:
            readable = [reading for reading in folder.check(scans, cache, progress) if not reading.problem]
        scans, digests = labelled([reading.scan for reading in readable]), [reading.digest for reading in readable]
    dealt = deal([scan.label for scan in scans], group_scans(scans, digests, by_scan), seed=seed)
    subsets = [SUBSETS[index] for index in dealt]
    write_split(out, scans, subsets)
    sizes = Counter(subsets)
    say(f"Wrote {out}: {', '.join(f'{name} {sizes[name]:,}' for name in SUBSETS)}.")
    say_left_out(len(found) - len(scans))
    if by_scan:
        say(figures.PATIENTS_MAY_OVERLAP)


@app.command()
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
    from octreview.training.request import Request

    _folder(path, project)
    what = ((recipe,), "", (), _settings(settings, by_scan))
    foreground.start(Request(path, out, *what, reference, project, device, table=labels))


@app.command()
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
    device: Annotated[str, typer.Option(help="auto (every GPU, or else the CPU), cpu, cuda:N or mps.")] = "auto",
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit each run as a Slurm job.")] = False,
    sbatch: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="An option for each Slurm job: partition=gpu.")
    ] = None,
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Train recipes under several seeds on one split, and write tables that compare them."""
    from octreview.jobs import foreground
    from octreview.training.request import Request, parse_seeds
    from octreview.training.study import study_names

    if bool(name) == bool(recipes):
        raise UserError(
            f"Give either --recipe for each row, or --study with a file or one of: {', '.join(study_names())}."
        )
    _folder(path, project)
    what = (tuple(recipes or ()), name, parse_seeds(seeds), _settings(settings, by_scan))
    cluster = tuple(sbatch or ()) if slurm or sbatch else None
    foreground.start(Request(path, out, *what, reference, project, device, cluster, as_study=True, table=labels))


@app.command()
def resume(folder: Annotated[Path, typer.Argument(metavar="RUN|STUDY", help="A run's or a study's folder.")]) -> None:
    """Go on with a run or study from its last checkpoint."""
    from octreview.jobs import foreground

    foreground.resume(folder)


@app.command()
def evaluate(
    predictions: Annotated[Path, typer.Argument(help="A CSV file with patient, label and p_<CLASS> columns.")],
    mappings: Mappings = None,
    as_json: AsJson = False,
) -> None:
    """Score predictions against their labels, with intervals from resampling patients."""
    from octreview.evaluation.predictions_file import evaluate_file

    result = evaluate_file(predictions, parse_mapping(mappings or ()))
    if as_json:
        print(json.dumps(result, indent=1))
        return
    print("\n".join(figures.evaluation_notes(result)))
    for table in figures.evaluation_tables(result):
        print_table(table)


@app.command()
def compare(
    first: Annotated[Path, typer.Argument(metavar="A.csv")],
    second: Annotated[Path, typer.Argument(metavar="B.csv")],
    out: Annotated[
        Path | None, typer.Option(metavar="d.csv", help="Write the scans on which the calls differ.")
    ] = None,
    mappings: Mappings = None,
    as_json: AsJson = False,
) -> None:
    """Compare two predictions files on the scans they share: a paired bootstrap, and a paired t-test over any folds."""
    from octreview.evaluation.comparison import compare_files

    result = compare_files(first, second, parse_mapping(mappings or ()), out and check_destination(out))
    if as_json:
        print(json.dumps(result, indent=1))
        return
    print(f"{counted(result['scans'], 'shared scan')}; the calls differ on {result['calls_differ']:,}.")
    if result["unpaired"]:
        print(f"Left out, scored in only one file: {counted(result['unpaired'], 'scan')}.")
    print_table(figures.comparison_table(result))


@app.command()
def grades(
    path: Scans,
    imports: Annotated[
        list[Path] | None, typer.Option("--import", metavar="g.csv", help="Merge a grades file. May be repeated.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="g.csv", help="Write every reader's current work.")] = None,
    marks: Annotated[Path | None, typer.Option(metavar="m.json", help="Write the marks as COCO JSON.")] = None,
    history: Annotated[Path | None, typer.Option(metavar="h.csv", help="Write every change ever made.")] = None,
    project: ProjectFile = None,
) -> None:
    """Merge other readers' grades into the project, and export grades, marks or their history."""
    from octreview.reports.readers import HISTORY_COLUMNS, history_rows, merge_summary
    from octreview.review.exchange import export_grades, import_grades
    from octreview.review.marks import write_coco

    if not (imports or out or marks or history):
        raise UserError("Give --import, --out, --marks or --history.")
    for table in filter(None, (out, history)):
        check_destination(table)
    store, folder = _graded_folder(path, project, may_be_new=bool(imports))
    scans = _scans(folder)
    with closing(Cache()) as cache:
        for file in imports or ():
            say(f"Merged {file}, {merge_summary(import_grades(GradeBook(store, folder, cache), scans, file))}")
        book = GradeBook(store, folder, cache)
        if out:
            say(f"Wrote {out}: {counted(export_grades(book, scans, out), 'grade')}.")
        entries = book.entries(scans) if marks or history else []
    if marks:
        say(f"Wrote {marks}: {counted(write_coco(marks, ((each.scan, each.work) for each, _ in entries)), 'mark')}.")
    if history:
        write_table(history, HISTORY_COLUMNS, rows := history_rows((each.title, own) for each, own in entries))
        say(f"Wrote {history}: {counted(len(rows), 'change')}.")


@app.command()
def agreement(
    path: Scans,
    model: Annotated[list[str] | None, typer.Option(help=f"{MODEL_HELP} May be repeated.")] = None,
    device: Device = "auto",
    as_json: AsJson = False,
    project: ProjectFile = None,
) -> None:
    """Cohen's and Fleiss' kappa between the readers of these scans, and against any --model."""
    from octreview.inference.predictor import Predictor
    from octreview.models.saved import SavedModel
    from octreview.reports.readers import agreement_notes, agreement_table
    from octreview.review.readers import measure_agreement

    store, folder = _graded_folder(path, project, may_be_new=False)
    models = [SavedModel.open(name) for name in model or ()]
    with closing(Cache()) as cache, showing_progress() as progress:
        predictors = [Predictor(saved, cache, device).fetched(progress) for saved in models]
        entries = _classified(GradeBook(store, folder, cache), folder, predictors, progress)
    cards = [saved.card for saved in models]
    result = measure_agreement(entries, cards, [ClassMap(card.classes, folder.layout.mapping) for card in cards])
    if as_json:
        print(json.dumps(asdict(result), indent=1))
        return
    if result.comparisons:
        print_table(agreement_table(result))
    print(agreement_notes(result))


@app.command()
def report(
    path: Scans,
    out: Annotated[Path, typer.Option("--out", metavar="r.pdf|.html|.xlsx|.csv", help="The report to write.")],
    model: Annotated[
        list[str] | None, typer.Option(help=f"{MODEL_HELP} The first is judged, any others shown beside it.")
    ] = None,
    errors: Annotated[
        str, typer.Option(metavar="CLASS:CLASS|all", help="Which errors, in both directions.")
    ] = "DRUSEN:CNV",
    reference: Annotated[
        str, typer.Option(metavar="labels|adjudicated|READER", help="What counts as right.")
    ] = "labels",
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Also score patients the model learned from.")
    ] = False,
    identify: Annotated[bool, typer.Option("--identify", help="Name patients and files, not pseudonyms.")] = False,
    notes: Annotated[bool, typer.Option("--notes", help="Include readers' notes, which may name patients.")] = False,
    key: Annotated[Path | None, typer.Option(metavar="k.csv", help="Also write what the pseudonyms stand for.")] = None,
    patient: Annotated[str, typer.Option(metavar="ID", help="Write this patient's one-page summary instead.")] = "",
    device: Device = "auto",
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Report a model's errors between two classes, or summarise one patient."""
    from octreview.analysis.cohort import Question, gather
    from octreview.inference.predictor import Predictor
    from octreview.models.saved import STARTERS, SavedModel
    from octreview.reports.error_files import check_report_name, write_report
    from octreview.reports.error_report import Choices, build_report, check_pair, free_text_of, parse_pair
    from octreview.reports.patient_summary import write_patient_summary
    from octreview.review.pseudonyms import write_key

    check_report_name(out)
    key = key and check_destination(key)
    models = [SavedModel.open(name) for name in model or STARTERS]
    if len(models) == 1:
        models += [
            each for each in map(SavedModel.open, STARTERS) if each.card.network.kind != models[0].card.network.kind
        ][:1]
    folder, cards = open_folder(path, store := Project(project), labels), [each.card for each in models]
    class_maps, pair = [ClassMap(card.classes, folder.layout.mapping) for card in cards], parse_pair(errors)
    with closing(Cache()) as cache, showing_progress() as progress:
        book, predictors = GradeBook(store, folder, cache), [Predictor(each, cache, device) for each in models]
        for asked in predictors[: max(1, len(model or ()))]:  # a companion that nobody asked for downloads nothing
            asked.fetched(progress)
        if patient:
            write_patient_summary(out, patient, _classified(book, folder, (), progress), folder, predictors, progress)
            say(f"Wrote {out}.")
            return
        check_pair(pair, class_maps[0].classes)
        entries = _classified(book, folder, predictors[:1], progress)
        cohort = gather(
            Question(entries, entries, cards, class_maps, 0, reference * (reference != "labels"), not include_seen)
        )
        choices = Choices(pair, identify, free_text_of(cohort.entries) if notes else ())
        made = build_report(cohort, choices, folder, store, predictors, progress)
        write_report(out, made, folder, predictors[0], progress)
    if key:
        write_key(store, folder.root, key)
    say(
        "\n".join(
            [
                f"Wrote {out}: {counted(len(made.cases), 'error')} among {counted(len(cohort.entries), 'scan')}.",
                *made.remarks,
            ]
        )
    )


def _classified(
    book: GradeBook, folder: ScanFolder, predictors: Sequence["Predictor"], progress: Progress
) -> list[Entry]:
    entries = [entry for entry, _ in book.entries(_scans(folder))]
    for model, predictor in enumerate(predictors):
        outcomes = predictor.predict_all(folder, [entry.scan for entry in entries], progress)
        for entry, outcome in zip(entries, outcomes, strict=True):
            entry.digest, entry.problem = outcome.digest, outcome.problem
            entry.predictions |= {model: outcome.prediction} if outcome.prediction else {}
    return entries


def _graded_folder(path: Path, project: Path | None, may_be_new: bool) -> tuple[Project, ScanFolder]:
    if project and not project.exists() and not may_be_new:
        raise UserError(f"The project {project} does not exist.")
    return (store := Project(project)), open_folder(path, store)


def _folder(path: Path, project: Path | None, table: str = "") -> ScanFolder:
    return open_folder(path, Project(project), table)


def _scans(folder: ScanFolder) -> list[Scan]:
    scans = folder.scans(findings := Findings())
    say_findings(findings)
    return scans


def _settings(settings: list[str] | None, by_scan: bool) -> tuple[str, ...]:
    return (*(settings or ()), *["split.by_scan=true"] * by_scan)


def _say_written(out: Path, problems: Sequence[str]) -> None:
    unreadable = sum(map(bool, problems))
    remark = f", {unreadable:,} unreadable (see the status column)" if unreadable else ""
    say(f"Wrote {out}: {counted(len(problems), 'scan')}{remark}.")


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name may not fit the terminal's encoding
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = typer.main.get_group(app)
    try:
        if words == ["--version"]:
            print(f"octreview {version('octreview')}")
            return 0
        if not words or words[0] not in (*command.commands, "-h", "--help"):
            if words and not Path(words[0]).exists() and (meant := get_close_matches(words[0], command.commands, 1)):
                raise UserError(f"{words[0]} is neither a command nor a folder. Did you mean `{meant[0]}`?")
            words.insert(0, "open")
        return command.main(words, "octreview", standalone_mode=False) or 0
    except UserError as error:
        message, status = str(error), 1
    except OSError as error:
        message, status = f"{error.filename or 'Stopped'}: {cause_of(error)}.", 1
    except typer.TyperException as error:
        message, status = f"{error.format_message().rstrip('.')}. See `octreview {words[0]} --help`.", 2
    say(f"octreview: {message}")
    return status
