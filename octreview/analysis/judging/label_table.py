"""This writes a folder's labels as the judgements have corrected them, in a table that `--labels` takes."""

from pathlib import Path

from octreview.analysis.cohort import Question
from octreview.analysis.judging.judgement import correction_of
from octreview.analysis.validation.columns import TableColumns
from octreview.errors import UserError
from octreview.scans.folder import ScanFolder
from octreview.scans.outputs import check_output, remember_listing
from octreview.support.storage import check_destination
from octreview.support.tables import plain_name, write_table

COLUMNS = ("path", "frame", "patient", "eye", "date", "label", "label_before", "also_present", "judgement")


def check_label_table_output(path: Path, folder: ScanFolder) -> None:
    check_destination(path)
    if path.resolve().parent == folder.root.resolve():
        raise UserError("In the folder of scans, that table would be read as its labels. Save it elsewhere.")
    if str(path.absolute()) == folder.corrections.table:
        raise UserError(f"The folder's labels come from {path}. Give the corrected table another name.")
    check_output(path, folder, is_listing=True)


def write_corrected_labels(path: Path, question: Question, folder: ScanFolder) -> int:
    """Write a row for every scan, with the label table's further columns, and return how many labels have changed."""
    check_label_table_output(path, folder)
    table = TableColumns(folder, [entry.scan for entry in question.everything])
    taken = set(map(plain_name, COLUMNS))
    further = {name: table.cells(name) for name in table.further_names if plain_name(name) not in taken}
    rows = []
    changed = 0
    for entry in question.everything:
        scan = entry.scan
        before, correction = question.reference_of(entry), correction_of(question, entry)
        changed += correction.label != before
        about_scan = [scan.path, scan.frame, scan.patient, scan.eye.value, scan.iso_date]
        about_label = [correction.label, before, "; ".join(sorted(correction.also_right)), correction.judgement]
        rows.append([*about_scan, *about_label, *(of.get((scan.path, scan.frame), "") for of in further.values())])
    write_table(path, [*COLUMNS, *further], rows)
    remember_listing(path)
    return changed
