"""This module finds ImageNet weights, which are the only thing that octreview ever downloads."""

import io
import os
from pathlib import Path
from typing import Any

from octreview.errors import UserError
from octreview.support.parallel import Progress, no_progress
from octreview.support.storage import data_folder, shipped_folder

FILE = "model.safetensors"


class WeightsNeeded(UserError):
    """A model cannot run until its backbone is downloaded, which takes the user's consent."""

    def __init__(self, backbone: str) -> None:
        super().__init__(f"This model needs the ImageNet weights timm/{backbone} from huggingface.co.")
        self.backbone = backbone


def weights_folder() -> Path:
    return Path(os.environ.get("OCTREVIEW_WEIGHTS") or data_folder() / "weights")


def stand_in(backbone: str) -> Path:
    """Return where a user without a network puts the file."""
    return weights_folder() / backbone / FILE


def bundled(backbone: str) -> Path:
    """Return where the self-contained application carries the file."""
    return shipped_folder("resources") / "weights" / backbone / FILE


def find_weights(backbone: str) -> Path:
    """Find the weights on this computer, without touching the network."""
    from huggingface_hub import try_to_load_from_cache

    for path in (stand_in(backbone), bundled(backbone)):
        if path.is_file():
            return path
    cached = try_to_load_from_cache(f"timm/{backbone}", FILE)
    if isinstance(cached, str):
        return Path(cached)
    raise WeightsNeeded(backbone)


def fetch_weights(backbone: str, progress: Progress = no_progress) -> Path:
    """Find the weights, and download them if need be. An exception from `progress` stops the download."""
    try:
        return find_weights(backbone)
    except WeightsNeeded:
        return _download(backbone, progress)


def _download(backbone: str, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):
        """The Hub's client reports only to a progress bar, so this one prints nothing and passes the counts on."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})
            self.update(0)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            progress(f"Downloading {backbone}, MB", int(self.n) // 10**6, int(self.total or 0) // 10**6)

    try:
        return Path(hf_hub_download(f"timm/{backbone}", FILE, tqdm_class=Reporter))
    except UserError:
        raise
    except Exception as error:  # The client raises its HTTP library's errors, which differ between releases.
        raise UserError(
            f"Cannot download the {backbone} weights. Copy {FILE} from huggingface.co/timm/{backbone} "
            f"into the folder {stand_in(backbone).parent} and try again."
        ) from error
