"""Arrays are written to a scratch folder, so that they go through the one decoder and share the cache with files."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from octreview.errors import UserError, cause_of
from octreview.scans.formats.arrays import Array, stacks_among
from octreview.scans.limits import MIN_SIDE, NotAScan, UnreadableScan

SHAPES = "(height, width), (height, width, channels), (scans, height, width), or a batch of pictures with channels"
HALF_PRECISION_ERROR = 5e-4  # of a value between 0 and 1; a quarter of the distance to the next grey level's half


def is_array(value: object) -> bool:
    """Tell whether it is a NumPy array, a torch tensor, a Pillow image or the like."""
    return hasattr(value, "__array__") or isinstance(value, Image.Image)


def write_array(array: Any, stem: Path) -> None:
    """Write an 8-bit picture as PNG, so that its panels and colours are read as a file's are, and any other as NPY."""
    values = _as_bytes_if_they_were(_numbers(array))
    axes = _axes(values)
    try:
        if values.dtype == np.uint8 and "f" not in axes:
            picture = values[..., 0] if values.shape[2:] == (1,) else values
            Image.fromarray(picture).save(stem.with_suffix(".png"), compress_level=0)
        else:
            np.save(stem.with_suffix(".npy"), values, allow_pickle=False)
    except OSError as error:
        raise UserError(f"Cannot write the array to {stem.parent}: {cause_of(error)}.") from error


def _numbers(array: Any) -> NDArray:
    torch = sys.modules.get("torch")  # whoever has a tensor has imported it
    if torch and isinstance(array, torch.Tensor):
        values = _from_tensor(array)
    elif isinstance(array, Image.Image):
        upright = ImageOps.exif_transpose(array)
        is_grey = upright.mode == "L" or upright.mode.startswith(("I", "F"))
        values = np.asarray(upright if is_grey else upright.convert("RGB"))
    else:
        values = np.asarray(array)
    if values.dtype.kind not in "uif":
        raise UserError(f"An array of {values.dtype} holds no B-scans. Give integers or floats.")
    if not values.size:
        raise UserError(f"The array of shape {values.shape} is empty.")
    return values


def _from_tensor(tensor: Any) -> NDArray:
    """In torch, three planes are most often the colours of one picture. In NumPy they are three scans."""
    values = (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True)
    if values.ndim != 3 or len(values) != 3:
        return values
    if (values == values[0]).all():
        return values[0]
    raise UserError(
        f"A tensor of shape {values.shape} could be one colour picture or three scans. "
        "Give tensor[None] for a picture, or tensor[:, None] for scans."
    )


def _as_bytes_if_they_were(values: NDArray) -> NDArray:
    """Grey levels that were only converted, or divided by 255, then give the very answers of their 8-bit file."""
    if values.dtype == np.uint8 or not 0 <= values.min() <= values.max() <= 255:
        return values
    if values.dtype.kind != "f":
        return values.astype(np.uint8)
    scale = 255 if values.max() <= 1 else 1
    scaled = values.astype(np.float32) * scale
    levels = np.rint(scaled)
    return levels.astype(np.uint8) if np.abs(scaled - levels).max() <= HALF_PRECISION_ERROR * scale else values


def _axes(values: NDArray) -> str:
    try:
        (stack,) = stacks_among({"": Array(values.shape, values.dtype)})
    except NotAScan as error:
        raise UserError(
            f"An array of shape {values.shape} holds no B-scans. Give {SHAPES}, of at least {MIN_SIDE} pixels a side."
        ) from error
    except UnreadableScan as error:
        raise UserError(f"This array cannot be read: {error}.") from error
    return stack.axes
