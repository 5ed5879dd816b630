"""These commands bring a model in from elsewhere, and take one out."""

from pathlib import Path
from typing import Annotated

import typer

from octreview.cli.opening import folder_at
from octreview.cli.options import MODEL_HELP
from octreview.reports.terminal import say, showing_progress

FROM_CONFIG = "By default from config.json"


def import_model(
    weights: Annotated[Path, typer.Argument(metavar="WEIGHTS", help="A .safetensors file, or the folder of one.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="A new folder for the model.")],
    architecture: Annotated[str, typer.Option(metavar="NAME", help=f"timm's name, as resnet50. {FROM_CONFIG}.")] = "",
    classes: Annotated[str, typer.Option(metavar="A,B,…", help=f"In the order of the outputs. {FROM_CONFIG}.")] = "",
    input_size: Annotated[str, typer.Option(metavar="SIDE|HxW", help="In pixels.")] = "",
    mean: Annotated[str, typer.Option(metavar="R,G,B", help="What is subtracted from values of 0 to 1.")] = "",
    std: Annotated[str, typer.Option(metavar="R,G,B", help="What they are then divided by.")] = "",
    crop_pct: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share of the resized picture that is kept.")
    ] = None,
    crop_mode: Annotated[str, typer.Option(metavar="center|squash|border", help="How it fills the frame.")] = "",
    interpolation: Annotated[str, typer.Option(metavar="bilinear|bicubic|…", help="How it is resized.")] = "",
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="The model's name, if not that of its folder.")
    ] = "",
    trained_on: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Its training scans, which figures then leave out as seen.")
    ] = None,
) -> None:
    """Import a timm network. Preprocessing that is not given comes from its config.json, or else is timm's usual."""
    from octreview.models.timm_config import Description, parse_classes, parse_numbers, parse_size

    description = Description(
        architecture=architecture,
        classes=parse_classes(classes),
        input_size=parse_size(input_size),
        mean=parse_numbers(mean, "mean"),
        std=parse_numbers(std, "std"),
        crop_pct=crop_pct,
        crop_mode=crop_mode,
        interpolation=interpolation,
    )
    training_folder = folder_at(trained_on, None) if trained_on else None

    from octreview.models.imported import import_network

    with showing_progress() as progress:
        model = import_network(weights, out, description, name, training_folder, progress)
    say(f"{model.card.trained_on} {model.card.limits}")
    say(f"Its classes are {', '.join(model.card.classes)}. Give {model.folder} to --model to use it.")


def export_model(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=MODEL_HELP)],
    out: Annotated[Path, typer.Option("--out", metavar="m.onnx", help="The ONNX file to write.")],
) -> None:
    """Write a classifier as an ONNX file. This needs `pip install octreview[onnx]`."""
    from octreview.inference.export.onnx_export import export_onnx
    from octreview.models.saved import SavedModel

    saved = SavedModel.open(model)
    with showing_progress() as progress:
        export_onnx(saved, out, progress)
    height, width = saved.card.network.framing.size
    say(f"Wrote {out}. It takes framed scans as (scans, 1, {height}, {width}), which `Model.preprocess` gives.")
