from queue import SimpleQueue

import pytest

from octreview.domain.prediction import Outcome
from octreview.domain.scan import Scan
from octreview.inference.job import PredictionJob

SCANS = {index: Scan(f"{index}.png") for index in range(40)}


class FakePredictor:
    error, batch_size = None, 8

    def predict(self, folder, scans):
        if self.error:
            raise self.error
        return [Outcome(scan) for scan in scans]


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setattr("octreview.inference.job.WORKERS", 1)
    jobs = []

    def start(**options):
        delivered = SimpleQueue()
        jobs.append(PredictionJob(FakePredictor(), None, delivered.put, **options))
        jobs[-1].pause()
        jobs[-1].add(SCANS)

        def take(count):
            indices = []
            while len(indices) < count:
                for index, outcome in delivered.get(timeout=10).items():
                    assert outcome.scan == SCANS[index]
                    indices.append(index)
            return indices

        return jobs[-1], take

    yield start
    for job in jobs:
        job.close()
        for thread in job.threads:
            thread.join()


def test_urgent_scans_come_first_and_every_scan_once(start):
    job, take = start()
    job.prioritise([5, 6])
    job.prioritise([30, 31, 32])
    job.resume()
    assert take(40) == [30, 31, 32, *range(30), *range(33, 40)]


def test_a_failure_pauses_the_job_and_loses_no_scan(start):
    job, take = start()
    job.predictor.error = MemoryError()
    job.resume()
    while not job.failure:
        job.threads[0].join(0.01)
    assert job.paused
    job.predictor.error = None
    job.resume()
    assert sorted(take(40)) == list(SCANS)


def test_a_job_that_gives_way_does_only_the_scan_on_screen(start):
    faster_is_busy = [True]
    job, take = start(gives_way=lambda: faster_is_busy[0])
    job.prioritise([7, 8, 9])
    job.resume()
    assert take(1) == [7]
    job.threads[0].join(0.3)
    job.prioritise([20])
    assert take(1) == [20]
    faster_is_busy[0] = False
    assert take(38)[:2] == [0, 1]
