"""This command tests the computer that it runs on."""

from functools import partial

import typer

from octreview.cli.options import Device


def check(device: Device = "auto") -> None:
    """Test predicting and training on this computer, offline. What it prints is fit for a bug report."""
    from octreview.self_test.report import run_self_test

    if not run_self_test(device, partial(print, flush=True)):
        raise typer.Exit(1)
