"""These are the reasons why a file gives no scan, and the sizes past which it is refused before it is read."""

MAX_PIXELS = 64_000_000  # of one frame
MIN_SIDE = 32
MAX_FRAMES = 4096  # of a scanner's volume
MAX_STACKED = 200_000  # of an array file, which may hold a whole data set
MAX_IN_MEMORY = 2**30  # bytes, for what cannot be read frame by frame
MAX_FILE_BYTES = 32 * 2**30


class UnreadableScan(Exception):
    """The message is the cause, fit to follow "unreadable: "."""


class NotAScan(UnreadableScan):
    """The file is sound but of another kind, such as a localizer. It is skipped, and not listed as unreadable."""


LOCALIZER = "a localizer or fundus image, not a B-scan"
TRUNCATED = "the file is truncated"


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableScan(f"more than the limit of {MAX_PIXELS:,} pixels")
    if min(width, height) < MIN_SIDE:
        raise UnreadableScan(f"too small for a B-scan ({width} x {height} pixels)")


def check_frames(count: int, limit: int = MAX_FRAMES) -> None:
    if count > limit:
        raise UnreadableScan(f"more than the limit of {limit:,} frames")
    if count < 1:
        raise UnreadableScan("the file holds no frames")


def check_bytes(size: int, limit: int = MAX_IN_MEMORY) -> None:
    if size > limit:
        in_words = f"{limit // 2**30} GiB" if limit >= 2**30 else f"{limit // 2**20} MiB"
        raise UnreadableScan(f"larger than the limit of {in_words}")
