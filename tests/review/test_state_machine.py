"""Random commands, with the disk answering at random moments, never lose or misplace a reader's work."""

import shutil
from itertools import count

import numpy as np
import pytest
from desk import Desk
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from PIL import Image

from octreview.errors import UserError
from octreview.review.project.file import Project
from octreview.review.project.record import GRADE
from octreview.review.readers.roles import Role

SCANS = 7
GRADES = st.sampled_from(["CNV", "DME", "NORMAL", ""])


@pytest.fixture
def folder(tmp_path):
    """Four lone pictures and a volume of three slices."""
    random, root = np.random.default_rng(0), tmp_path / "scans"
    root.mkdir()
    for number in range(4):
        Image.fromarray(random.integers(256, size=(40, 40), dtype=np.uint8)).save(
            root / f"CNV-{number // 2}-{number}.png"
        )
    np.save(root / "volume.npy", random.integers(256, size=(3, 40, 40), dtype=np.uint8))
    return root


def values_in(entries):
    return {
        (entry.scan.path, entry.scan.frame, record.topic): record.value
        for entry in entries
        for record in entry.work.latest.values()
        if record.value
    }


def test_any_run_of_commands_keeps_screen_and_disk_in_step(folder, cache, starter, tmp_path, monkeypatch, home):
    monkeypatch.setattr("octreview.review.state.rows.ENTRIES_A_STEP", 3)
    monkeypatch.setattr("octreview.review.state.grader.IMPATIENT_AFTER_S", float("inf"))
    projects = count()

    class Reading(RuleBasedStateMachine):
        desk = None

        @initialize(blind=st.booleans())
        def open(self, blind):
            shutil.rmtree(home / "data", ignore_errors=True)
            self.role, self.project = Role("a", blind), tmp_path / f"project-{next(projects)}"
            self.desk = Desk(folder, self.role, cache, starter, self.project)
            self.state, self.scans = self.desk.state, self.desk.state.scans
            self.ever_on_screen = set()
            self.state.on_screen.changed.connect(lambda: self.ever_on_screen.add(self.state.on_screen.index))
            self.ever_on_screen.add(self.state.on_screen.index)

        @rule(grade=GRADES)
        def press_a_grade_key(self, grade):
            self.ever_on_screen |= self.scans.selected
            self.state.answering.choose(grade)

        @rule(grade=GRADES)
        def grade_and_wait(self, grade):
            self.desk.do(self.scans.deselect)
            index = self.state.on_screen.index
            self.desk.grade(grade)
            assert index is None or self.desk.grades[index] == grade

        @rule(text=st.sampled_from(["", "fluid", "é"]))
        def write_a_note(self, text):
            if shown := self.state.on_screen.scan:
                self.state.draft_note(*shown, text)
                self.state.save_note(*shown, text)

        @rule(command=st.sampled_from(["toggle_flag", "undo", "redo"]))
        def press_another_key(self, command):
            getattr(self.state.grader, command)()

        @rule(command=st.sampled_from(["step", "step_group", "step_slices"]), direction=st.sampled_from([-1, 1]))
        def move(self, command, direction):
            getattr(self.scans, command)(direction)

        @rule(row=st.integers(0, SCANS - 1))
        def select_rows(self, row):
            if row < len(self.scans.rows.indices):
                self.scans.extend_selection(row)

        @rule(data=st.data())
        def choose_a_worklist(self, data):
            worklists = self.state.choice.worklists
            self.state.choice.choose(worklists[data.draw(st.integers(0, len(worklists) - 1))])

        @rule(text=st.sampled_from(["", "volume", "1", "nothing"]))
        def search(self, text):
            self.state.choice.set_filters(search=text)

        @rule(index=st.integers(0, SCANS - 1), call=st.integers(0, 3))
        def a_model_answers(self, index, call):
            if not self.role.blind:
                self.desk.answer(index, np.eye(4)[call])

        @rule(name=st.sampled_from(["reading", "saving"]))
        def the_disk_answers(self, name):
            runner = getattr(self.desk.runners, name)
            if runner.waiting:
                runner.run_next()
            self.scans.take_step()
            self.state.tick()

        @rule()
        def a_save_fails(self):
            def full(*records, **named):
                raise UserError("The disk is full.")

            with monkeypatch.context() as patch:
                patch.setattr(Project, "add", full)
                self.the_disk_answers("saving")

        @rule()
        def undo_and_redo_change_nothing(self):
            before = values_in(self.desk.settle().session.entries)
            if self.state.grader.can_undo:
                self.desk.do(self.state.grader.undo)
                assert values_in(self.desk.session.entries) != before
                self.desk.do(self.state.grader.redo)
            assert values_in(self.desk.session.entries) == before

        @invariant()
        def the_screen_shows_what_is_on_disk(self):
            history = Project(self.project).history()
            on_disk = {(record.path, record.frame, record.topic): record.value for record in history}
            entries = self.desk.session.entries
            assert values_in(entries) == {key: value for key, value in on_disk.items() if value}
            assert self.desk.grades == [entry.work.value("a", GRADE) for entry in entries]
            assert self.desk.session.work.graded == sum(map(bool, self.desk.grades))

        @invariant()
        def only_what_was_on_screen_or_selected_has_work(self):
            worked_on = {index for index, entry in enumerate(self.desk.session.entries) if entry.work.latest}
            assert worked_on <= self.ever_on_screen

        @invariant()
        def the_list_holds_each_scan_once_and_the_cursor_is_on_it(self):
            indices = self.scans.rows.indices
            assert [self.scans.rows.row_of(index) for index in indices] == list(range(len(indices)))
            assert self.scans.cursor is None or self.scans.cursor in indices

        def teardown(self):
            if self.desk is None:
                return
            try:
                before = values_in(self.desk.settle().session.entries)
                while self.state.grader.can_undo:
                    self.desk.do(self.state.grader.undo)
                assert not values_in(self.desk.session.entries), before
            finally:
                self.desk.close()

    limits = settings(
        max_examples=25, stateful_step_count=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(2027)(Reading), settings=limits)
