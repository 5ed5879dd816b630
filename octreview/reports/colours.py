"""Each class and each finding has one colour, which is the same everywhere."""

import zlib

# After Okabe and Ito's colour-blind-safe set, lightened for a dark ground. A name always stands beside its colour.
CLASS_COLOURS = {
    "CNV": "#f5813f",
    "DME": "#56b4e9",
    "DRUSEN": "#f0e442",
    "NORMAL": "#2fc49a",
    "AMD": "#e08fbc",
    "ABNORMAL": "#c9a7ff",
}
FINDING_COLOURS = {
    "drusen": "#f0e442",
    "intraretinal fluid": "#56b4e9",
    "subretinal fluid": "#2fc49a",
    "PED": "#f5813f",
    "": "#ffffff",
}
SPARE_COLOURS = ("#e6b85c", "#8f9bff", "#9ee5e0", "#ffaabb", "#bbcc33", "#d5d5d5")


def class_colour_code(name: str) -> str:
    return CLASS_COLOURS.get(name) or SPARE_COLOURS[zlib.crc32(name.encode()) % len(SPARE_COLOURS)]


def finding_colour_code(name: str) -> str:
    return FINDING_COLOURS.get(name) or class_colour_code(name)
