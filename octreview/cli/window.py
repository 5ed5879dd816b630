"""This command opens the window."""

from pathlib import Path
from typing import Annotated

import typer

from octreview.cli.opening import folder_at
from octreview.cli.options import MODEL_HELP, Device, ProjectFile
from octreview.errors import UserError


def open_window(
    path: Annotated[Path | None, typer.Argument(help="A folder of B-scans, or one scan.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Open synthetic scans.")] = False,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME|DIR", help=f"{MODEL_HELP} May be repeated.")] = None,
    reader: Annotated[str, typer.Option(metavar="NAME", help="The name to grade under.")] = "",
    blind: Annotated[bool, typer.Option("--blind", help="Hide names, labels, models and other readers.")] = False,
    device: Device = "auto",
    project: ProjectFile = None,
) -> None:
    """Open the window. The word `open` may be left out; add --demo for synthetic scans."""
    from octreview.gui.options import Options
    from octreview.gui.shell.startup import start
    from octreview.models.saved import SavedModel

    if path and demo:
        raise UserError("Give a folder or --demo, not both.")
    if path:
        folder_at(path, project)  # so that a wrong path or project is reported before a window opens
    models = [SavedModel.open_any(name) for name in model or ()]
    start(Options(models, path, demo, project, reader.strip(), device, blind))
