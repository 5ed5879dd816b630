"""A patient, eye and date that the reader states are saved, and the folder is then listed again with them."""

from collections.abc import Sequence
from functools import partial

from octreview.domain.scan import Scan
from octreview.gui.browser.identity_dialog import TITLE, IdentityDialog
from octreview.gui.common.dialogs import present
from octreview.gui.shell.window import MainWindow
from octreview.gui.workspace import Workspace
from octreview.review.open_folder.identity_choices import reaches
from octreview.review.project.identities import state_identity
from octreview.scans.corrections import Identity


def ask_identity(window: MainWindow, space: Workspace) -> None:
    scans = space.state.scans
    if scans.current is None or not space.is_listed():
        return
    dialog = IdentityDialog(
        window, space.session, reaches(space.session, scans.current, scans.selected, scans.rows.indices)
    )
    dialog.stated.connect(partial(_save_once_reader_is_known, window, space))
    present(dialog)


def _save_once_reader_is_known(
    window: MainWindow, space: Workspace, scans: Sequence[Scan], identity: Identity | None
) -> None:
    session = space.session

    def save() -> None:
        root, reader = session.folder.root, session.role.reader
        work = partial(state_identity, session.project, root, scans, identity, reader, session.cache)
        space.workers.long.run(TITLE, work, lambda _: window.opener.reopen())

    space.state.grader.once_reader_is_known(save)
