"""A model is loaded once, and serves every later call."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from octreview.api import folder as opened
from octreview.api.folder import PathName
from octreview.api.inputs import Inputs, select
from octreview.api.torch_settings import torch_settings_kept
from octreview.cache import Cache
from octreview.errors import UserError
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.models.card import Card
from octreview.models.saved import CARD_FILE, SavedModel, model_folder
from octreview.models.timm_config import Description
from octreview.scans.decoding.digests import stamp_of_file
from octreview.support.parallel import Progress, in_parallel, no_progress
from octreview.support.storage import cache_folder

if TYPE_CHECKING:
    from torch import Tensor

    from octreview.inference.export.plain_module import PlainClassifier

MODELS_KEPT = 6


class Model:
    """This is a classifier or a segmenter. Its network is loaded when a scan first needs it, and then stays loaded."""

    def __init__(self, saved: SavedModel, device: str, exact: bool) -> None:
        self.saved = saved
        self.device = device
        self.exact = exact
        self.cache = Cache()

    def __repr__(self) -> str:
        return f"Model({self.name!r}, classes={self.classes})"

    def __fspath__(self) -> str:
        return str(self.saved.folder)

    @property
    def card(self) -> Card:
        """The card says what the model is, what it learned from and how it did."""
        return self.saved.card

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def classes(self) -> list[str]:
        """These are in the order of the module's outputs."""
        return list(self.card.classes)

    def module(self) -> "PlainClassifier":
        """Return a new `torch.nn.Module` of the classifier, in FP32 on the CPU and in evaluation mode.

        It takes what `preprocess` gives. The softmax of its output is what `classify` gives with `exact=True`.
        """
        from octreview.inference.export.plain_module import load_plain_classifier

        self._classifier()
        with torch_settings_kept():
            return load_plain_classifier(self._predictor.fetched(no_progress).model)

    def preprocess(self, scans: Inputs) -> "Tensor":
        """Return the module's input for whatever `classify` takes, as (scans, 1, height, width) from 0 to 1."""
        import torch

        from octreview.models.network import as_input

        framing = self._classifier().card.network.framing
        frames = []
        with closing(select(scans)) as selection:
            for reading in in_parallel(lambda scan: selection.folder.read(scan, framing), selection.scans):
                if reading.pixels is None:
                    raise UserError(f"{reading.scan.path} cannot be read: {reading.problem}.")
                frames.append(reading.pixels)
        return as_input(torch.from_numpy(np.stack(frames)))

    def export_onnx(self, out: PathName) -> Path:
        """Write the classifier as an ONNX file, which takes what `preprocess` gives. This needs octreview[onnx]."""
        from octreview.inference.export.onnx_export import export_onnx

        path = Path(out).expanduser()
        with torch_settings_kept():
            export_onnx(self._classifier(), path)
        return path

    @contextmanager
    def classifying(self) -> Iterator[Predictor]:
        self._classifier()
        with self._in_use(self._predictor):
            yield self._predictor

    @contextmanager
    def outlining(self) -> Iterator[Outliner]:
        if not self.card.is_segmenter:
            raise UserError(f"{self.name} is a classifier, which draws no outlines. It is for octreview.classify.")
        with self._in_use(self._outliner):
            yield self._outliner

    @contextmanager
    def _in_use(self, user: Predictor | Outliner) -> Iterator[None]:
        """The cache is closed between calls, so that the caller may fork or delete it."""
        with torch_settings_kept(), closing(self.cache):
            if self.device != "auto":
                user.engine()  # refuse a wrong device even when every result is cached
            yield

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.saved, self.cache, self.device, self.exact)

    @cached_property
    def _outliner(self) -> Outliner:
        return Outliner(self.saved, self.cache, self.device, self.exact)

    def _classifier(self) -> SavedModel:
        if self.card.is_segmenter:
            raise UserError(f"{self.name} is a segmenter, which gives no class. It is for octreview.measure.")
        return self.saved


def load_model(model: PathName = "moe", *, device: str = "auto", exact: bool = False) -> Model:
    """Open a starter by its name (moe, cascade or segmenter), or a model's or a run's folder.

    `device` is auto, cpu, cuda, cuda:N or mps. `exact` runs the network in plain FP32, which is slower.
    The last few models are kept, so asking again loads nothing. A `Model` that is given keeps its own settings.
    """
    if isinstance(model, Model):
        if (device, exact) == ("auto", False):
            return model
        device = model.device if device == "auto" else device
        exact = exact or model.exact
    if not isinstance(model, str | os.PathLike):
        raise UserError(f"A model is a starter's name or a folder, not {type(model).__name__}.")
    folder = model_folder(os.path.expanduser(model) if isinstance(model, str) else Path(model).expanduser())  # noqa: PTH111
    return _kept_model(folder.absolute(), stamp_of_file(folder / CARD_FILE), cache_folder(), str(device), exact)


@lru_cache(MODELS_KEPT)
def _kept_model(folder: Path, card_stamp: str, cache: Path, device: str, exact: bool) -> Model:
    """The stamp and the cache's folder are only keys, so that a model is opened anew if either has changed."""
    return Model(SavedModel.open_any(folder), device, exact)


def import_model(
    weights: PathName,
    out: PathName,
    *,
    architecture: str = "",
    classes: Sequence[str] = (),
    input_size: int | tuple[int, int] | None = None,
    mean: float | Sequence[float] = (),
    std: float | Sequence[float] = (),
    crop_pct: float | None = None,
    crop_mode: str = "",
    interpolation: str = "",
    name: str = "",
    trained_on: PathName | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Save a timm network as a model like any other, in the new folder `out`.

    `weights` is a .safetensors file, or the folder that holds one. `classes` are in the order of the outputs. The
    other settings are timm's. What is not given comes from a config.json beside the weights, or else is the
    architecture's usual. `trained_on` is the folder of its training scans, which figures then leave out as seen.
    """
    from octreview.models.imported import import_network

    if isinstance(classes, str):
        raise UserError('Give the classes as a list, such as ["CNV", "NORMAL"].')
    description = Description(
        architecture=architecture,
        classes=[str(class_name) for class_name in classes],
        input_size=input_size,
        mean=np.ravel(mean).tolist(),
        std=np.ravel(std).tolist(),
        crop_pct=crop_pct,
        crop_mode=crop_mode,
        interpolation=interpolation,
    )
    source, folder = Path(weights).expanduser(), Path(out).expanduser()
    training_folder = None if trained_on is None else opened.open(trained_on).files
    with torch_settings_kept():
        saved = import_network(source, folder, description, name, training_folder, progress)
    return load_model(os.fspath(saved.folder.absolute()))
