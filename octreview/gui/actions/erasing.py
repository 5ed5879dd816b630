"""The window erases a patient once the user has typed their id, and closes the folder to do so."""

from collections.abc import Callable
from functools import partial
from threading import Event

from PySide6.QtWidgets import QMessageBox, QWidget

from octreview.gui.common import dialogs
from octreview.gui.common.workers import Workers
from octreview.gui.workspace import Workspace
from octreview.reports.visit_page.page import scans_with
from octreview.review.erasure.erase import Erasure, erase, plan_erasure
from octreview.review.open_folder.session import Session
from octreview.review.project.grade_book import GradeBook
from octreview.support.parallel import Progress
from octreview.support.text import counted, joined

Say = Callable[[str], object]
WITHOUT_AN_ID = "erase"
NOT_ERASED = "The scans' files, exports, printed pages, training runs and models are not touched."
WHAT_NEXT = "Take the scans out of the folder before you open it again, or they will be listed and measured afresh."


def ask_to_erase(space: Workspace, close_folder: Callable[[Callable[[], object]], object], say: Say) -> None:
    """`close_folder` does so once all work is saved, and then calls back."""
    session, current = space.session, space.state.scans.current
    window, workers = space.window(), space.workers
    everything = session.entries.copy()

    def plan(index: int, progress: Progress) -> Erasure:
        book = GradeBook(session.project, session.folder, session.cache, recover_drafts=False)
        return plan_erasure(book, scans_with(everything[index], everything), everything, progress)

    def confirm(erasure: Erasure) -> None:
        word = erasure.traces.patient or WITHOUT_AN_ID
        start = partial(close_folder, partial(_erase, window, workers, session, erasure, say))
        question = f"{_what_goes(erasure)}\n\n{NOT_ERASED}\n\nThis cannot be undone. Type “{word}” to go on."
        dialogs.ask_required_text(space, "Erase a patient", question, "Erase", lambda _: start(), word.__eq__)

    if current is None:
        dialogs.tell(space, "Which patient?", "Choose one of the patient's scans first.")
    elif running := workers.long.titles:
        dialogs.tell(space, "Not yet", f"Not finished: {', '.join(running)}. Erase the patient after that.")
    elif space.is_listed():
        workers.long.run("Finding the patient's records", partial(plan, current), confirm, space)


def _what_goes(erasure: Erasure) -> str:
    patient, elsewhere = erasure.traces.patient, len(erasure.traces.elsewhere)
    scans = counted(erasure.scans, "scan")
    whose = f"patient {patient} ({scans} here)" if patient else f"the {scans} on screen"
    return joined(
        f"This erases every reader's work on {whose} from the project and all its backups:",
        f"{counted(erasure.records, 'record')}, with {counted(erasure.signatures, 'signature')}.",
        elsewhere and f"That includes work on {counted(elsewhere, 'file')} elsewhere.",
        "The folder is closed and the cache is emptied, so the models will go through the other patients again.",
    )


def _erase(window: QWidget, workers: Workers, session: Session, erasure: Erasure, say: Say) -> None:
    """It takes its turn with opening, so no folder opens meanwhile."""
    turns = {background: Event() for background in workers.backgrounds if background is not workers.saving}
    for background, turn in turns.items():
        background.run(turn.set)

    def wait_and_erase() -> None:
        """What was under way for the closed folder may yet write to the cache, or make a backup."""
        for turn in turns.values():
            turn.wait()
        for thread in session.threads:
            thread.join()
        erase(erasure, session.project, session.cache)

    def on_erased(_: None) -> None:
        say("Erased.")
        mentions = f"Their id is still in {counted(erasure.mentions, 'note')} on other patients' scans."
        text = joined("The patient is erased.", erasure.mentions and mentions, WHAT_NEXT)
        dialogs.tell(window, "Erased", text, QMessageBox.Icon.NoIcon)

    def on_failure(message: str) -> None:
        say("Erasing failed.")
        dialogs.tell(window, "Erasing failed", message)

    say("Erasing the patient…")
    workers.saving.run(wait_and_erase, on_erased, on_failure)
