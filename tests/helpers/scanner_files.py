"""These build parts of scanners' files."""

import struct

import numpy as np
from PIL import Image
from pydicom import Dataset

IMAGE = 2**30
MARCH_14_2026 = (1773482400 + 11644473600) * 10**7  # in tenths of a microsecond since 1601
FUNDUS = np.arange(48 * 48, dtype=np.uint8).reshape(48, 48)


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def write_vol(path, slices, pattern=3, patient=b"M\xfcller-1"):
    header = bytearray(2048)
    header[:11] = b"HSF-OCT-103"
    header[12:48] = (
        np.int32([slices.shape[2], len(slices), slices.shape[1]]).tobytes()
        + np.float64([0.0113, 0.1, 0.0039]).tobytes()
    )
    header[48:56], header[84:86], header[96:100] = np.int32([8, 8]).tobytes(), b"OS", np.int32(pattern).tobytes()
    header[140 : 140 + len(patient)], header[200:208] = patient, np.float64(46095).tobytes()
    raw = (np.exp(slices / 255 * 8.285 - 8.3) - 2.44e-4).astype(np.float32)
    raw[slices == 0] = np.finfo(np.float32).max
    frames = (
        bytes(12)
        + np.int32(256).tobytes()
        + np.float64([1, 5 - at / 10, 7, 5 - at / 10]).tobytes()
        + bytes(208)
        + frame.tobytes()
        for at, frame in enumerate(raw)
    )
    path.write_bytes(bytes(header) + bytes(64) + b"".join(frames))
    return path


def image_record(pixels, image_type):
    return struct.pack("<5I", pixels.nbytes, image_type, pixels.size, *pixels.shape) + pixels.tobytes()


def texts_record(*texts):
    return struct.pack("<II", len(texts), 64) + b"".join(text.encode("utf-16-le").ljust(64, b"\0") for text in texts)


def series_records(series, pictures, eye=b"L", pattern=3, structure="Retina"):
    """Yield each record's ids, kind and content."""
    yield (7, 1, series, -1), 11, bytes(14) + eye + bytes(12)
    yield (7, 1, series, -1), 9005, texts_record(structure)
    yield (7, 1, series, -1), 9007, texts_record("Infra-Red", "IR")
    yield (7, 1, series, -1), IMAGE, image_record(np.full((40, 40), series, np.uint8), 33620481)
    for number, picture in reversed(list(enumerate(pictures))):
        ids, (height, width) = (7, 1, series, 2 * number), picture.shape
        facts = bytearray(428)
        struct.pack_into("<II4f", facts, 4, height, width, -10, 5 - number, 10, 5 - number)
        struct.pack_into("<IIII", facts, 60, width, len(pictures), number, pattern)
        struct.pack_into("<Q", facts, 88, MARCH_14_2026)
        struct.pack_into("<f", facts, 156, 20 + number)
        yield ids, 10004, bytes(facts)
        mantissa, exponent = np.frexp(np.exp(picture / 255 * 8.285 - 8.3) - 2.44e-4)
        stored = (exponent + 62) * 1024 + np.round((2 * mantissa - 1) * 1024)
        yield ids, IMAGE, image_record(stored.astype("<u2"), 35652097)
        rows = np.float32([3e38, *[10 + number] * (width - 1)])
        yield ids, 10019, struct.pack("<4I20x", 0, 1, 0, width) + rows.tobytes()


def write_e2e(path, records, prefix=b""):
    patient = b"Jane".ljust(31, b"\0") + b"Doe".ljust(70, b"\0") + b"F" + b"M\xfcller-1".ljust(29, b"\0")
    records = [((7, -1, -1, -1), 9, patient), *records]
    body, previous = b"", 0
    for first in range(0, len(records), 8):  # a scanner's directories hold 512
        part, directory = records[first : first + 8], 88 + len(body)
        entries, data = b"", b""
        for ids, kind, content in part:
            entry, start = directory + 52 + len(entries), directory + 52 + 44 * len(part) + len(data)
            place = struct.pack("<III4x4i4xI4x", entry, start, len(content), *ids, kind)
            entries += place
            data += b"MDbData".ljust(16, b"\0") + place + content
        body += struct.pack("<12s24xIII4x", b"MDbDir", len(part), directory, previous) + entries + data
        previous = directory
    path.write_bytes(prefix + struct.pack("<12s24x12s24xIII4x", b"CMDb", b"MDbMDir", 512, previous, 0) + body)
    return path


def xml_image(name, kind, context, rest=""):
    return (
        f"<Image><ImageType><Type>{kind}</Type></ImageType><ImageData><ExamURL>C:\\{name}</ExamURL></ImageData>"
        f"<OphthalmicAcquisitionContext>{context}</OphthalmicAcquisitionContext>{rest}</Image>"
    )


def xml_point(tag, x, y):
    return f"<{tag}><Coord><X>{x}</X><Y>{y}</Y></Coord></{tag}>"


def write_export(folder, pictures, outer_diameter=6, more=""):
    Image.fromarray(FUNDUS).save(folder / "IR [AB0000.png].png")
    size = "<Width>96</Width><Height>96</Height><ScaleX>0.1</ScaleX><ScaleY>0.1</ScaleY>"  # it has been halved since
    series = xml_image("AB0000.png", "LOCALIZER", size)
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{9 - number}.png")
        context = "<Width>64</Width><Height>48</Height><ScaleX>0.09</ScaleX><ScaleY>0.0039</ScaleY>"
        context += f"<ImageQuality>{20 + number}</ImageQuality>"
        context += xml_point("Start", 1, 7 - number / 4) + xml_point("End", 7, 7 - number / 4)
        line = f"<SegLine><Name>ILM</Name><Array>3e+038 {f'{10 + number} ' * 63}</Array></SegLine>"
        series += xml_image(f"{9 - number}.png", "OCT", context, f"<Segmentation>{line}</Segmentation>")
    series += f"<ThicknessGrid><Diameter1>1.00</Diameter1><Diameter2>3.00</Diameter2><Diameter3>{outer_diameter}"
    series += f"</Diameter3>{xml_point('CenterPos', 40, 50)}<TotalVolume>8.4</TotalVolume>"
    for zone, thickness in (("C0", "0.319"), ("T1", "0.352"), ("S2", "3e+038")):
        series += f"<Zone><Name>{zone}</Name><AvgThickness>{thickness}</AvgThickness></Zone>"
    series += "</ThicknessGrid><GeneralEquipment><ManufacturerModelName>Spectralis</ManufacturerModelName>"
    (folder / "e.xml").write_text(f"<Series>{series}</GeneralEquipment>{more}</Series>")
