"""The window edits the project's form, exports the answers to it, and shows how far the readers agree on them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from octreview.domain.form import Form
from octreview.gui.actions.exports import Exports
from octreview.gui.common import dialogs
from octreview.gui.forms.agreement_dialog import AgreementDialog
from octreview.gui.forms.dialog import TITLE, FormDialog
from octreview.gui.workspace import Workspace
from octreview.reports.bland_altman import write_plots
from octreview.reports.readers import write_agreement
from octreview.review.exchange.export import export_answers
from octreview.review.project.grade_book import GradeBook
from octreview.review.readers.agreement import Agreement, measure_agreement
from octreview.support.parallel import Progress
from octreview.support.text import counted


def edit_form(reopen: Callable[[], object], space: Workspace) -> None:
    project, workers = space.session.project, space.workers

    def save(dialog: FormDialog, form: Form) -> None:
        def saved(_: None) -> None:
            dialog.accept()
            reopen()

        complain = partial(dialogs.tell, dialog, "The form was not changed")
        workers.saving.run(partial(project.set_form, form), saved, complain, dialog)

    def show(found: tuple[Form, dict[str, int]]) -> None:
        dialog = FormDialog(space.window(), *found, workers.other)
        dialog.chosen.connect(partial(save, dialog))
        dialogs.present(dialog)

    space.save_what_is_in_hand()
    workers.saving.run(
        lambda: (project.form(), project.answer_counts()), show, partial(dialogs.tell, space, TITLE), space
    )


def ask_to_export_answers(exports: Exports, space: Workspace) -> None:
    session = space.session
    scans = [entry.scan for entry in session.entries]
    blinded_reader = session.role.reader if session.role.blind else ""

    def write(path: Path, progress: Progress) -> str:
        book = GradeBook(session.project, session.folder, session.cache, recover_drafts=False)
        return counted(export_answers(book, scans, path, blinded_reader), "answer")

    if space.is_listed():
        exports.ask_and_write(space, "answers", [".csv"], write)


def show_agreement(exports: Exports, adjudicate: Callable[[], object], space: Workspace) -> None:
    session = space.session

    def show(agreement: Agreement) -> None:
        def write_table(path: Path, progress: Progress) -> str:
            write_agreement(path, agreement)
            return "the agreement"

        def write_svg(path: Path, progress: Progress) -> str:
            write_plots(path, agreement.plotted)
            return counted(len(agreement.plotted), "plot")

        save_table = partial(exports.ask_and_write, space, "agreement", [".csv"], write_table)
        save_plots = partial(exports.ask_and_write, space, "bland-altman", [".svg"], write_svg)
        dialogs.present(AgreementDialog(space, agreement, adjudicate, save_table, save_plots))

    if space.is_listed():
        entries = session.entries.copy()
        measure = partial(measure_agreement, entries, session.cards, session.class_maps, session.work.form)
        space.workers.other.run(measure, show, partial(dialogs.tell, space, "Agreement"), space)
