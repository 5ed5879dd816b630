"""`train` does what `octreview train` does, in the caller's own process."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from octreview.api.folder import Folder, PathName
from octreview.api.inputs import Inputs, Labels, Scratch, Selection, is_path, select
from octreview.api.models import Model, load_model
from octreview.api.torch_settings import torch_settings_kept
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.inference.notices import announce
from octreview.scans.decoding.digests import digest_of, stamp_of
from octreview.support.parallel import in_parallel
from octreview.support.storage import replacing
from octreview.support.tables import write_table

if TYPE_CHECKING:
    from octreview.training.runs.history import History
    from octreview.training.runs.request import Request

COPIES_SUFFIX = "-scans"
LABEL_TABLE = "labels.csv"


@dataclass(frozen=True)
class Run:
    """This is a finished run. It can be given wherever a model is asked for."""

    folder: Path

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def model(self) -> Model:
        """Cross-validation keeps no model. Its figures are in results.csv and results.html in the folder."""
        return load_model(self.folder)

    @property
    def history(self) -> "History":
        """Its `updates`, `cycles` and `epochs` hold what the Training tab plots."""
        from octreview.training.runs.history import read_history
        from octreview.training.runs.run_folder import RunFolder

        return read_history(RunFolder(self.folder).events)

    @property
    def figures(self) -> dict[str, Any]:
        """These are of the test patients. A classifier's have the keys of `octreview evaluate --json`."""
        return self._latest("test") or self._latest("outline test")

    @property
    def against_starter(self) -> dict[str, Any]:
        """This compares it with the starter on the test scans that neither has seen. It is empty if there is none."""
        return self._latest("starter")

    def _latest(self, kind: str) -> dict[str, Any]:
        event = self.history.latest.get(kind, {})
        return {key: value for key, value in event.items() if key not in ("event", "seconds")}


def train(
    scans: Inputs,
    out: PathName,
    *,
    recipe: PathName = "default",
    settings: Mapping[str, Any] | None = None,
    labels: Labels = "",
    patients: Iterable[Any] | None = None,
    reference: str = "labels",
    by_scan: bool = False,
    device: str = "auto",
    project: PathName | None = None,
) -> Run:
    """Train and test a model in the new folder `out`, or go on with the unfinished run that the same call made there.

    `recipe` is a shipped recipe's name or a TOML file, and `settings` change it, as in {"schedule.cycles": 3}.
    `reference` says whose classes to learn: labels, adjudicated or a reader's name. `by_scan` splits scans that name
    no patient, so that patients may overlap. Progress goes to standard error.

    Arrays need `labels` and `patients` with a value for each scan. Anything but a whole folder is first saved as
    pictures in the folder `<out>-scans`, from which the run can resume and the window can show its errors.
    """
    from octreview.jobs import foreground
    from octreview.training.runs.request import Request

    changes = [_setting(key, value) for key, value in (settings or {}).items()]
    if by_scan:
        changes.append("split.by_scan=true")
    out = Path(os.path.abspath(Path(out).expanduser()))  # noqa: PTH100 (a link keeps its name)
    request = Request(
        path=out.with_name(out.name + COPIES_SUFFIX),
        out=out,
        recipes=(os.fspath(recipe),),
        settings=tuple(changes),
        reference=reference,
        project=None if project is None else Path(project),
        device=str(device),
    )
    with torch_settings_kept():
        if as_it_lies := _on_files(request, scans, labels, patients):
            foreground.set_up(as_it_lies)
        elif request.from_outlines or reference != "labels":
            raise UserError("Outlines and readers' grades belong to files. Give the path of their folder.")
        else:
            with closing(select(scans, labels, patients, project)) as selection, _copied(selection, request.path):
                foreground.set_up(request)
        foreground.train_quietly(out)
    return Run(out)


def _on_files(request: "Request", scans: Inputs, labels: Labels, patients: Iterable[Any] | None) -> "Request | None":
    """Return the request for a whole folder that states its own labels, and None for any other scans."""
    if patients is not None or not isinstance(labels, str | os.PathLike):
        return None
    if isinstance(scans, str | os.PathLike):
        return replace(request, path=Path(scans).expanduser(), table=os.fspath(labels))
    if isinstance(scans, Folder):
        table = os.fspath(labels) or scans.files.corrections.table
        return replace(request, path=scans.path, table=table, project=request.project or scans.project)
    return None


def _setting(key: str, value: Any) -> str:
    """Numbers, truth values and lists are written in JSON as they are in TOML. Text needs no quotes."""
    if is_path(value):
        return f"{key}={os.fspath(value)}"
    try:
        return f"{key}={json.dumps(value.tolist() if hasattr(value, 'tolist') else value)}"
    except TypeError as error:
        raise UserError(f"The setting {key} cannot be {value!r}.") from error


@contextmanager
def _copied(selection: Selection, folder: Path) -> Iterator[None]:
    """Save the scans there, and remove them again if no run comes of them. An earlier call's are never written over."""
    if not any(scan.label for scan in selection.scans):
        raise UserError("None of these scans has a label. Give `labels`, with one for each scan.")
    if folder.exists():
        with closing(Scratch()) as scratch:
            _save_pictures(selection, scratch.path)
            if _contents(scratch.path) != _contents(folder):
                raise UserError(f"{folder} holds other scans or labels than these. Choose a new folder for this run.")
        yield
        return
    try:
        _save_pictures(selection, folder)
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _save_pictures(selection: Selection, folder: Path) -> None:
    """As in the command, an unreadable scan is left out."""

    def save(numbered: tuple[int, Scan]) -> list[str] | None:
        number, scan = numbered
        reading = selection.folder.read(scan)
        if reading.pixels is None:
            announce(f"Left out {scan.path}, which cannot be read: {reading.problem}.")
            return None
        name = f"scan-{number}.png"
        with replacing(folder / name) as draft:
            pixels = reading.pixels[reading.crop.slices] if reading.crop else reading.pixels
            Image.fromarray(pixels).save(draft, "PNG", compress_level=1)
        return [name, scan.label, scan.patient, scan.eye.value, scan.iso_date]

    rows = filter(None, in_parallel(save, enumerate(selection.scans)))
    write_table(folder / LABEL_TABLE, ("file", "label", "patient", "eye", "date"), rows)


def _contents(folder: Path) -> dict[str, str]:
    return {path.name: digest_of(path, stamp_of(path)) for path in folder.glob("*")}
