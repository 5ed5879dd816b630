"""A phantom is drawn as a scanner's export, in grey levels from which a stand-in segmenter reads its true outline."""

import numpy as np
from made_up import made_up_prediction
from phantoms import HEIGHT, SPACING, WIDTH, Phantom, dome, raster
from PIL import Image

from octreview.domain.outline import BM, ILM, Lesion, Outline
from octreview.domain.prediction import UNFAMILIAR, Outcome
from octreview.inference.outliner import Outliner
from octreview.models.card import Card, SegmenterSpec
from octreview.models.saved import WEIGHTS_FILE, save_card

SLICES = 13  # half a millimetre apart, from the top down
TISSUE = 120  # a lesion's grey level is its value
DOUBT = 200  # in the top left pixel
SCANNER_CENTRE = (4.6, 4.4)
WET = Phantom(lesions={Lesion.SRF: dome((3.2, 4.5), 0.8, 100)})


def picture_of(outline):
    rows = np.arange(HEIGHT)[:, None] + 0.5
    tissue = (outline.lines[ILM] <= rows) & (rows < outline.lines[BM])
    return np.where(outline.mask, outline.mask, TISSUE * tissue).astype(np.uint8)


def write_lone_scan(path, number=SLICES // 2, in_doubt=False):
    picture = picture_of(WET.outline(raster(SLICES)[number]))
    picture[0, 0] = DOUBT * in_doubt
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)
    return path


def write_export(folder, eye="R", in_doubt=()):
    """Write a Heidelberg XML export, whose own ILM lies two rows below the true one."""
    folder.mkdir(parents=True)
    Image.fromarray(np.full((90, 90), 90, np.uint8)).save(folder / "fundus.png")
    images = _image("fundus.png", "LOCALIZER", _size(90, 90, 0.1, 0.1))
    for number, position in enumerate(raster(SLICES)):
        write_lone_scan(folder / f"{number}.png", number, number in in_doubt)
        context = _size(WIDTH, HEIGHT, *SPACING) + f"<ImageQuality>{20 + number}</ImageQuality>"
        context += _point("Start", *position.start) + _point("End", *position.end)
        ilm, _, bm = WET.outline(position).lines.round() - 0.5
        lines = f"<Segmentation>{_line('ILM', ilm + 2)}{_line('BM', bm)}</Segmentation>"
        images += _image(f"{number}.png", "OCT", context, lines)
    grid = "<Diameter1>1</Diameter1><Diameter2>3</Diameter2><Diameter3>6</Diameter3><TotalVolume>8.4</TotalVolume>"
    grid += _point("CenterPos", *(10 * millimetres for millimetres in SCANNER_CENTRE))
    for zone, thickness in (("C0", 0.251), ("T1", 0.352)):
        grid += f"<Zone><Name>{zone}</Name><AvgThickness>{thickness}</AvgThickness></Zone>"
    series = f"<Laterality>{eye}</Laterality>{images}<ThicknessGrid>{grid}</ThicknessGrid>"
    (folder / "export.xml").write_text(f"<Series>{series}</Series>")
    return folder


def save_stand_in(folder, name="Stand-in"):
    folder.mkdir(parents=True)
    (folder / WEIGHTS_FILE).write_text(name)
    return save_card(folder, Card(name=name, network=SegmenterSpec(), classes=[lesion.name for lesion in Lesion]))


def read_outlines_off_pictures(monkeypatch):
    """Take the place of every segmenter's network. Return the list of the paths that it outlines."""
    outlined = []

    def outline_all(self, readings):
        outlined.extend(reading.scan.path for reading in readings)
        return [_outline_of(reading.pixels) for reading in readings]

    monkeypatch.setattr(Outliner, "_outline", outline_all)
    return outlined


def call_everything_normal(predictor, folder, scans):
    """Take the place of `Predictor.predict`, whose gate would find a phantom unfamiliar."""
    prediction = made_up_prediction(predictor.model.card, [0, 0, 0, 1])
    return [Outcome(reading.scan, reading.digest, prediction, reading.problem) for reading in folder.read_all(scans)]


def _outline_of(pixels):
    retina = (pixels > 0) & (pixels != DOUBT)
    if not retina.any() or retina.all():
        return UNFAMILIAR
    ilm, bm = retina.argmax(0), len(pixels) - retina[::-1].argmax(0)
    mask = np.where(pixels <= max(Lesion), pixels, 0).astype(np.uint8)
    return Outline(np.float32([ilm, bm - 4, bm]), mask, (0, pixels.shape[1]), bool(pixels[0, 0] == DOUBT))


def _image(name, kind, context, rest=""):
    return (
        f"<Image><ImageType><Type>{kind}</Type></ImageType><ImageData><ExamURL>{name}</ExamURL></ImageData>"
        f"<OphthalmicAcquisitionContext>{context}</OphthalmicAcquisitionContext>{rest}</Image>"
    )


def _size(width, height, across, down):
    return f"<Width>{width}</Width><Height>{height}</Height><ScaleX>{across}</ScaleX><ScaleY>{down}</ScaleY>"


def _point(tag, x, y):
    return f"<{tag}><Coord><X>{x}</X><Y>{y}</Y></Coord></{tag}>"


def _line(name, heights):
    return f"<SegLine><Name>{name}</Name><Array>{' '.join(map(str, heights))}</Array></SegLine>"
