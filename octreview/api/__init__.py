"""This package is the Python API. It calls what the commands call, and imports neither Qt nor, until needed, torch."""

from octreview.api.classifying import Classification, classify
from octreview.api.folder import Folder, Patient, Scan, Series, open
from octreview.api.measuring import Measurement, measure
from octreview.api.models import Model, import_model, load_model
from octreview.api.results import Results
from octreview.api.training import Run, train
from octreview.errors import UserError

__all__ = [
    "Classification",
    "Folder",
    "Measurement",
    "Model",
    "Patient",
    "Results",
    "Run",
    "Scan",
    "Series",
    "UserError",
    "classify",
    "import_model",
    "load_model",
    "measure",
    "open",
    "train",
]
