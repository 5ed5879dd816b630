"""Lets `python -m octreview` stand for the command."""

from octreview.cli import main

raise SystemExit(main())
