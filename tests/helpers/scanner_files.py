"""These build parts of scanners' files."""

import numpy as np
from pydicom import Dataset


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
