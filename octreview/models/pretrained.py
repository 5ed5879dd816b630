"""ImageNet weights: the only thing that octreview ever downloads."""

import os
from pathlib import Path

from octreview.errors import UserError
from octreview.storage import data_folder

FILE = "model.safetensors"


def stand_in(backbone: str) -> Path:
    """Where a user without a network puts the file."""
    return Path(os.environ.get("OCTREVIEW_WEIGHTS") or data_folder() / "weights") / backbone / FILE


def find_weights(backbone: str) -> Path | None:
    """The weights if they are on this computer. Never touches the network."""
    from huggingface_hub import try_to_load_from_cache

    if stand_in(backbone).is_file():
        return stand_in(backbone)
    cached = try_to_load_from_cache(f"timm/{backbone}", FILE)
    return Path(cached) if isinstance(cached, str) else None


def fetch_weights(backbone: str) -> Path:
    """The weights, downloaded if they are not yet on this computer."""
    from huggingface_hub import hf_hub_download

    try:
        return find_weights(backbone) or Path(hf_hub_download(f"timm/{backbone}", FILE))
    except Exception as error:  # The client raises its HTTP library's errors, which differ between releases.
        raise UserError(
            f"Cannot download the {backbone} weights. Copy {FILE} from huggingface.co/timm/{backbone} "
            f"into the folder {stand_in(backbone).parent} and try again."
        ) from error
