"""Draws a folder of pictures with masks and lines, whose right outlines are known."""

import numpy as np
from PIL import Image

HEIGHT, WIDTH = 120, 160
TINY = ("pretrained=false", "precision=fp32", "network.input_size=64", "schedule.batch_size=4", "schedule.cycles=2")


def outlined_scan(seed):
    """Return a tilted retina with a cyst, its mask and its lines."""
    random = np.random.default_rng(seed)
    rows, columns = np.arange(HEIGHT)[:, None] + 0.5, np.arange(WIDTH)
    bm = random.uniform(70, 85) + random.uniform(-10, 10) * (columns / WIDTH - 0.5)
    lines = np.array([bm - 34 - 3 * np.sin(columns / random.uniform(15, 30)), bm - 2, bm], np.float32)
    picture = np.select([rows < lines[0], rows < bm - 4, rows < bm], [15, 110, 220], 50)
    mask = (np.hypot((columns - random.uniform(40, 120)) / 14, (rows - bm + 18) / 7) < 1).astype(np.uint8)
    picture = np.where(mask, 20, picture) + random.normal(0, 6, mask.shape)
    return picture.clip(0, 255).astype(np.uint8), mask, lines


def write_outlined_folder(folder, patients=8):
    """Each patient has one outlined picture, and the first three also have one that is not outlined."""
    for name in ("images", "masks", "lines"):
        (folder / name).mkdir(parents=True)
    table = ["path,patient"]
    for number in range(patients + 3):
        picture, mask, lines = outlined_scan(number)
        Image.fromarray(picture).save(folder / f"images/eye {chr(97 + number)}.png")
        table.append(f"images/eye {chr(97 + number)}.png,P{number % patients}")
        if number < patients:
            Image.fromarray(mask).save(folder / f"masks/eye {chr(97 + number)}.png")
            rows = [f"{x},{ilm:.1f},{rpe:.1f},{bm:.1f}" for x, (ilm, rpe, bm) in enumerate(lines.T)]
            (folder / f"lines/eye {chr(97 + number)}.csv").write_text("\n".join(["x,ilm,rpe,bm", *rows]))
    (folder / "labels.csv").write_text("\n".join(table))
    return folder
