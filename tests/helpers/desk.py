"""A reader at a `ReviewState`, with no window, no network and no background threads of its own."""

import time
from collections import deque
from dataclasses import fields
from functools import partial

from made_up import made_up_prediction

from octreview.domain.prediction import Outcome
from octreview.errors import UserError
from octreview.review.lists.worklists import EVERYTHING
from octreview.review.open_folder.last_position import LastPosition
from octreview.review.open_folder.session import Session
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.readers.sightings import Sightings
from octreview.review.state.plumbing import Runners
from octreview.review.state.review_state import ReviewState


class HeldRunner:
    """Its work waits until the test lets it run."""

    def __init__(self):
        self.waiting = deque()

    def run(self, work, on_done=None, on_error=None):
        self.waiting.append((work, on_done, on_error))

    def run_next(self):
        work, on_done, on_error = self.waiting.popleft()
        try:
            result = work()
        except UserError as error:
            if on_error:
                on_error(str(error))
        else:
            if on_done:
                on_done(result)


class SilentPredictor:
    """It leaves every answer to the test."""

    batch_size = 8

    def __init__(self, model):
        self.model = model

    def predict(self, folder, scans):
        return [Outcome(scan) for scan in scans]


class Desk:
    def __init__(self, path, role, cache, model=None, project=None, outliner=None, position=None):
        position = position or LastPosition(worklist=EVERYTHING.term)
        project = Project(project)
        predictors = [SilentPredictor(model)] if model else []
        self.runners = Runners(*(HeldRunner() for _ in fields(Runners)))
        self.session = Session(open_folder(path, project), project, role, predictors, cache, outliner)
        self.state = ReviewState(self.session, project.vocabulary(), position, self.runners, Sightings())
        self.said, self.failures = [], []
        self.state.grader.said.connect(self.said.append)
        self.state.grader.failed.connect(self.failures.append)
        self.session.threads[0].join()
        while not self.session.complete:
            self.state.tick()
            time.sleep(0.001)
        self.settle()

    @property
    def grades(self):
        return [entry.grade for entry in self.session.entries]

    @property
    def listed(self):
        return [self.session.entries[index] for index in self.state.scans.rows.indices]

    def settle(self):
        runners = (
            self.runners.saving,
            self.runners.reading,
            self.runners.other,
            self.runners.outlines,
            self.runners.pictures,
        )
        self.state.tick()
        while busy := [runner for runner in runners if runner.waiting]:
            busy[0].run_next()
            self.state.tick()
        return self

    def do(self, command, *arguments):
        command(*arguments)
        return self.settle()

    def grade(self, *grades):
        for grade in grades:
            self.do(self.state.answering.choose, grade)

    def go_to(self, path, frame=0):
        places = [(entry.scan.path, entry.scan.frame) for entry in self.session.entries]
        return self.do(self.state.scans.go_to, places.index((path, frame)))

    def choose(self, name):
        (worklist,) = [each for each in self.state.choice.worklists if each.name == name]
        self.do(self.state.choice.choose, worklist)

    def answer(self, index, probabilities):
        model, entry = self.session.first_model, self.session.entries[index]
        outcome = Outcome(entry.scan, entry.digest, made_up_prediction(self.session.cards[model], probabilities))
        self.do(partial(self.session._note_outcomes, model, {index: outcome}))

    def close(self):
        self.do(self.state.close)
        for thread in self.session.threads:
            thread.join()
