"""Another tool's predictions for the eight drawn scans."""

CLASSES = ("CNV", "DME", "DRUSEN", "NORMAL")
# Two DRUSEN scans are called CNV, one DME scan another disease, and one NORMAL scan is not in the file.
CALLS = ("CNV", "CNV", "DME", "other", "CNV", "CNV", "NORMAL")


def write_other_tools_predictions(scans, path):
    lines = [",".join(["Filename", "prediction", *(f"prob_{name}" for name in CLASSES)])]
    for scan, call in zip(sorted(scans.glob("*/*")), CALLS, strict=False):
        likeliest = call if call in CLASSES else "NORMAL"
        lines.append(",".join([scan.name, call, *("0.7" if name == likeliest else "0.1" for name in CLASSES)]))
    path.write_text("\n".join(lines))
    return path
