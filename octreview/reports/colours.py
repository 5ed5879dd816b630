"""Each class, finding and layer line has one colour, which is the same everywhere."""

import zlib

from octreview.domain.outline import Lesion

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
LESION_COLOURS = {
    Lesion.IRF: FINDING_COLOURS["intraretinal fluid"],
    Lesion.SRF: FINDING_COLOURS["subretinal fluid"],
    Lesion.PED: FINDING_COLOURS["drusen"],
}
LESION_OPACITY = 0.4  # of the fill, through which the tissue must still show
LINE_NAMES = {"ilm": "ILM", "rpe": "RPE", "bm": "Bruch's membrane"}
LINE_COLOURS = {"ilm": "#f5813f", "rpe": "#e08fbc", "bm": "#5470ff"}  # the last two lie close, so differ in lightness
SPARE_COLOURS = ("#e6b85c", "#8f9bff", "#9ee5e0", "#ffaabb", "#bbcc33", "#d5d5d5")


def class_colour_code(name: str) -> str:
    return CLASS_COLOURS.get(name) or SPARE_COLOURS[zlib.crc32(name.encode()) % len(SPARE_COLOURS)]


def finding_colour_code(name: str) -> str:
    return FINDING_COLOURS.get(name) or class_colour_code(name)
