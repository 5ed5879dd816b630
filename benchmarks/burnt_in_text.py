"""Measures how many burnt-in names OCR still reads after blanking, and what is blanked on clean scans.

python benchmarks/burnt_in_text.py names SCANS... --fonts FOLDER [--count 600] [--seed 0] [--save FOLDER]
python benchmarks/burnt_in_text.py clean SCANS... [--save FOLDER]

`names` needs the program tesseract. It shares no drawing code with the detector's training, so that it tests it.
"""

import argparse
import io
import os
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy.ndimage import gaussian_filter

from octreview.imaging.burnt_in_text import identifying_pixels, shown_panel
from octreview.imaging.crop import Box, find_bscan

SURNAMES = """Ashworth Adeyemi Bergstrom Castillo Fujimoto Wisniewski Holloway Stavros Tran Becker Conti Lefevre Sokolov
Khalil Quinn Teixeira Banerjee Ozturk Visser Horvat MacLeod Willis Hill Dlamini Korhonen Huang""".split()  # noqa: SIM905
GIVEN_NAMES = """Dorothy Felix Astrid Joaquin Keiko Marek Beatrice Nikos Zainab Jeffrey Chiara Yves Irina Tariq Niamh
Mateus Anjali Deniz Hendrik Jill""".split()  # noqa: SIM905
PLACES = ("vitreous", "retina", "choroid", "header", "footer", "side margin", "fundus image")
INKS = {"white": 255, "light grey": 190, "grey": 128, "yellow": 226, "green": 150, "red": 76, "black": 0}
SAVINGS = ("lossless", "JPEG", "resized", "resized JPEG")
FONT_SIZES = (9, 10, 11, 12, 13, 14, 16, 18, 20, 24, 28, 36, 48, 64)
READ_SHARE = 0.7  # of a surname's or given name's letters, in one run, for the name to count as read
OCR_HEIGHT = 72  # of the strip around a name that OCR gets

Choice = TypeVar("Choice")


class Case(NamedTuple):
    """A picture with one name on it."""

    image: Image.Image
    name: tuple[str, str]
    box: Box
    kinds: tuple[str, ...]


def pick(choices: Sequence[Choice], random: Generator) -> Choice:
    return choices[random.integers(len(choices))]


def page_with_place(scan: Image.Image, place: str, line_height: int, random: Generator) -> tuple[Image.Image, Box]:
    """Returns the scan, within an export where the place needs one, and the box in which a name is centred."""
    paper = pick((0, 0, 40, 220, 255), random)
    margin = line_height + int(random.integers(4, 40))
    width, height = scan.size
    if place == "header":
        return ImageOps.expand(scan, (0, margin, 0, 0), paper), Box(0, margin // 2, width, margin // 2)
    if place == "footer":
        middle = height + margin // 2
        return ImageOps.expand(scan, (0, 0, 0, margin), paper), Box(0, middle, width, middle)
    if place == "side margin":
        return ImageOps.expand(scan, (0, 0, 360, 0), paper), Box(width, 0, width + 360, height)
    if place == "fundus image":
        clouds = gaussian_filter(random.standard_normal((64, 64)), 2)
        fundus = Image.fromarray((random.uniform(40, 140) + 15 * clouds / clouds.std()).clip(0, 255).astype(np.uint8))
        page = ImageOps.expand(scan, (height, 0, 0, 0))
        page.paste(fundus.resize((height, height), Image.Resampling.BICUBIC))
        return page, Box(0, 0, height, height)
    panel = find_bscan(np.asarray(scan))
    pixels = np.asarray(scan)[panel.slices]
    outer_retina = panel.top + int(np.where(pixels > 245, 0, pixels).mean(1).argmax())
    rows = {
        "vitreous": (0, max(0, outer_retina - height // 4)),
        "retina": (max(0, outer_retina - height // 8), outer_retina),
        "choroid": (min(height, outer_retina + height // 25), min(height, outer_retina + height // 4)),
    }
    top, bottom = rows[place]
    return scan.copy(), Box(panel.left, top, panel.right, bottom)


def draw_case(scan: Image.Image, font_file: Path, random: Generator) -> Case:
    surname, given_name = pick(SURNAMES, random), pick(GIVEN_NAMES, random)
    spellings = (f"{surname}, {given_name}", f"{given_name} {surname}", f"{surname}^{given_name}".upper(), surname)
    text = pick(spellings, random) + pick(("", "", " 03.11.1948", "  ID 4471902"), random)
    place, saving, size = pick(PLACES, random), pick(SAVINGS, random), pick(FONT_SIZES, random)
    page, region = page_with_place(scan, place, size, random)
    font = ImageFont.truetype(font_file, size)
    while font.getlength(text) > region.right - region.left and font.size > FONT_SIZES[0]:
        font = font.font_variant(size=font.size - 1)

    x = random.uniform(region.left, max(region.left, region.right - font.getlength(text)))
    y = np.clip(random.uniform(region.top, region.bottom), font.size / 2, page.height - font.size / 2)
    draw = ImageDraw.Draw(page)
    box = draw.textbbox((x, y), text, font, anchor="lm")
    ground = np.median(page.crop(box))
    ink = pick([name for name, level in INKS.items() if abs(level - ground) > 40], random)
    draw.fontmode = pick(("L", "L", "L", "1"), random)
    draw.text((x, y), text, INKS[ink], font, anchor="lm")

    scale = 1
    if "resized" in saving:
        scale = pick((0.6, 0.75, 0.9, 1.25, 1.5), random)
        page = page.resize((round(scale * page.width), round(scale * page.height)), Image.Resampling.BICUBIC)
    if "JPEG" in saving:
        jpeg = io.BytesIO()
        page.save(jpeg, "JPEG", quality=int(random.integers(40, 92)))
        page = Image.open(jpeg)
    shown_size = scale * font.size
    size_class = "under 12 px" if shown_size < 12 else "12 to 24 px" if shown_size <= 24 else "over 24 px"
    box = Box(*(round(scale * edge) for edge in box))
    return Case(page, (surname, given_name), box, ("all", place, ink, saving, size_class))


def strip_around(image: Image.Image, box: Box) -> Image.Image:
    """Cuts the name out and enlarges it, since OCR reads far more so than from the whole picture."""
    margin = 2 + (box.bottom - box.top) // 3
    left, top = max(0, box.left - margin), max(0, box.top - margin)
    strip = image.crop((left, top, min(image.width, box.right + margin), min(image.height, box.bottom + margin)))
    return strip.resize((round(strip.width * OCR_HEIGHT / strip.height), OCR_HEIGHT), Image.Resampling.BICUBIC)


def ocr(strips: list[Image.Image]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        pages = Path(folder) / "strips.tif"
        strips[0].save(pages, save_all=True, append_images=strips[1:])
        command = ["tesseract", pages, "-", "--psm", "7"]
        result = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"})
    texts = result.stdout.decode().split("\f")
    assert len(texts) == len(strips)
    return texts


def is_read(name: tuple[str, str], text: str) -> bool:
    for word in name:
        longest = SequenceMatcher(None, word.lower(), text.lower()).find_longest_match()
        if longest.size >= max(4, READ_SHARE * len(word)):
            return True
    return False


def blanked(image: Image.Image) -> Image.Image:
    pixels = np.asarray(image)
    return Image.fromarray(np.where(identifying_pixels(pixels), 0, pixels))


def measure_names(scans: list[Path], fonts: list[Path], count: int, seed: int, save: Path | None) -> None:
    random = np.random.default_rng(seed)
    cases = [draw_case(Image.open(pick(scans, random)).convert("L"), pick(fonts, random), random) for _ in range(count)]
    before = [strip_around(case.image, case.box) for case in cases]
    after = [strip_around(blanked(case.image), case.box) for case in cases]
    legible, leaked = Counter(), Counter()
    for index, (case, text_before, text_after) in enumerate(zip(cases, ocr(before), ocr(after), strict=True)):
        if is_read(case.name, text_before):
            legible.update(case.kinds)
            if is_read(case.name, text_after):
                leaked.update(case.kinds)
                print(f"Name {index} is still read: {text_after.strip()} ({', '.join(case.kinds[1:])})")
        if save:
            before[index].save(save / f"{index}-before.png")
            after[index].save(save / f"{index}-after.png")
    print(f"{count} names in {len(fonts)} fonts. Read after blanking, of those read before:")
    for kind in sorted(legible):
        print(f"  {kind}: {leaked[kind]} of {legible[kind]}")


def measure_clean(scans: list[Path], save: Path | None) -> None:
    seconds, touched = [], 0
    for index, path in enumerate(scans):
        pixels = np.asarray(Image.open(path).convert("L"))
        start = time.process_time()
        mask = identifying_pixels(pixels)
        seconds.append(time.process_time() - start)
        on_panel = mask[shown_panel(pixels).slices].sum()
        if on_panel:
            touched += 1
            print(f"{index} {path}: {on_panel} pixels")
            if save:
                Image.fromarray(np.dstack([np.where(mask, 255, pixels), pixels, pixels])).save(save / f"{index}.png")
    print(f"Something is blanked on the panel of {touched} of {len(scans)} scans.")
    print(f"CPU time a scan: median {1000 * np.median(seconds):.0f} ms, longest {1000 * max(seconds):.0f} ms")


def files_in(folders: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return sorted(path for folder in folders for path in folder.rglob("*") if path.suffix.lower() in suffixes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["names", "clean"])
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--fonts", type=Path, default=Path("/usr/share/fonts"))
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, help="a folder for pictures to judge by eye")
    arguments = parser.parse_args()
    if arguments.save:
        arguments.save.mkdir(parents=True, exist_ok=True)
    scan_files = files_in(arguments.scans, (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff"))
    if arguments.measure == "names":
        font_files = files_in([arguments.fonts], (".otf", ".ttf"))
        measure_names(scan_files, font_files, arguments.count, arguments.seed, arguments.save)
    else:
        measure_clean(scan_files, arguments.save)
