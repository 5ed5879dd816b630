"""This is the segmenter's training loop. Before each cycle, the network outlines what nobody else has."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from octreview.domain.outline import LINES
from octreview.evaluation.outlines import in_words, pooled
from octreview.imaging.depth import Pixels
from octreview.inference.backends.backend import Backend
from octreview.inference.backends.gradients import choose_training_backend
from octreview.inference.outlines.tracing import Probabilities, trace
from octreview.models.network import Network, as_input
from octreview.support.parallel import batches
from octreview.training.config.recipe import Recipe
from octreview.training.data.given import NOT_OUTLINED, WITH_LINES
from octreview.training.data.protocol import Partition
from octreview.training.fit.checkpoint import Checkpointer
from octreview.training.fit.loop import LOSS_POINTS, finite_loss, rate_factor
from octreview.training.runs.events import RunLog
from octreview.training.segmenter.augment import augment_outlined
from octreview.training.segmenter.examples import Examples
from octreview.training.segmenter.loss import outline_loss
from octreview.training.segmenter.scans import OutlinedScans

Predict = Callable[[Pixels], Probabilities]
PREDICTION_BATCH = 8
MOST_SCANS_FOR_BIAS = 200
LARGEST_GRADIENT = 5.0
BACKBONE_RATE = 0.4  # of the learning rate, since the backbone has already learned something and the decoder has not


class SegmenterTrainer:
    """It keeps the last weights. The state's `best_weights` are those of the cycle before, which do the guessing."""

    def __init__(
        self, network: Network, scans: OutlinedScans, partition: Partition, device: torch.device, log: RunLog
    ) -> None:
        self._network = network.place(device)
        self._scans = scans
        self._device = device
        self._log = log
        self._recipe: Recipe = log.run.recipe
        self._total_updates = self._recipe.schedule.min_updates
        self._validation = [index for index in partition.validation if scans.label(index) != NOT_OUTLINED]
        self._examples = Examples(scans, partition.train, log.scan_progress)
        self._held_out = Examples(scans, np.array(self._validation), log.scan_progress, with_non_scans=False)
        self._backend = choose_training_backend(network, self._recipe.network, device, self._recipe.precision)
        backbone = list(network.backbone.parameters())
        decoder = [parameter for name, parameter in network.named_parameters() if not name.startswith("backbone.")]
        self._optimiser = torch.optim.AdamW(
            [{"params": backbone}, {"params": decoder}], weight_decay=self._recipe.optimiser.weight_decay, fused=True
        )
        torch.manual_seed(self._recipe.seed)
        self._checkpointer = Checkpointer(log.run.checkpoints / "last.safetensors", network, self._optimiser, log)
        self._state = self._checkpointer.state
        if self._recipe.start_from and not self._state.best_weights:
            self._state.best_weights = copy.deepcopy(network.own_state())

    def fit(self, on_cycle: Callable[[], object]) -> None:
        state, schedule = self._state, self._recipe.schedule
        self._log.event(
            "plan",
            blocks={},
            batch_size=schedule.batch_size,
            updates=self._total_updates,
            done=state.update,
            backend=self._backend.name,
        )
        for cycle in range(1, schedule.cycles + 1):
            last_update = math.ceil(self._total_updates * cycle / schedule.cycles)
            if state.update < last_update and not state.finished:
                self._train_cycle(cycle, last_update, on_cycle)
        if state.update < self._total_updates:
            self._log.stopped_early = True
            self._log.note(f"Stopped after {state.update:,} of {self._total_updates:,} updates.")

    def _train_cycle(self, cycle: int, last_update: int, on_cycle: Callable[[], object]) -> None:
        state = self._state
        if state.best_weights:
            self._guess_outlines()
        self._network.train()
        while state.update < last_update and not state.finished:
            self._update()
            state.finished = state.update == self._total_updates or self._log.should_stop()
            ends_cycle = state.update == last_update or state.finished
            if ends_cycle:
                state.best_weights = copy.deepcopy(self._network.own_state())
                self._validate(cycle)
                on_cycle()
            self._checkpointer.after_update(self._total_updates, self._recipe.schedule.batch_size, must_save=ends_cycle)

    def _update(self) -> None:
        state, recipe = self._state, self._recipe
        rate = recipe.optimiser.learning_rate * rate_factor(state.update, self._total_updates, recipe.optimiser)
        backbone, decoder = self._optimiser.param_groups
        backbone["lr"] = BACKBONE_RATE * rate
        decoder["lr"] = rate

        numbers = self._examples.draw(recipe.schedule.batch_size, np.random.default_rng([recipe.seed, state.update]))
        pixels, targets = self._examples.batch(numbers)
        stored = as_input(pixels.to(self._device))
        grey, targets = augment_outlined(stored, targets.to(self._device), self._examples.height, recipe.augmentation)
        self._optimiser.zero_grad()
        with self._backend.training_pass(self._network):
            maps = self._network(grey)
        loss = outline_loss(maps, targets)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), LARGEST_GRADIENT)
        self._optimiser.step()
        state.update += 1
        if state.update % max(1, self._total_updates // LOSS_POINTS) == 0:
            self._log.event("update", update=state.update, loss=finite_loss(loss), learning_rate=rate)

    def _guess_outlines(self) -> None:
        teacher = self._network.cpu_copy()
        teacher.load_state_dict(self._state.best_weights)
        predict = self._predictor(teacher)
        line_bias = self._line_bias(predict)
        count = self._examples.scan_count
        for batch in batches(range(count), PREDICTION_BATCH):
            self._log.scan_progress("Outlining", batch[0], count)
            maps = predict(self._examples.frames(batch))
            for number, tracing, lesions in zip(batch, trace(maps), maps.lesions, strict=True):
                self._examples.fill_in(number, tracing, lesions, line_bias)

    def _line_bias(self, predict: Predict) -> NDArray:
        """Return how far each line usually lies below the given ones. Learning from the network's own lines would
        otherwise keep any such bias, since they outnumber the given ones."""
        numbers = np.flatnonzero(self._examples.kinds == WITH_LINES)[:MOST_SCANS_FOR_BIAS].tolist()
        errors = [np.full((len(LINES), 1), np.nan)]
        for batch in batches(numbers, PREDICTION_BATCH):
            tracings = trace(predict(self._examples.frames(batch)))
            errors += map(self._examples.line_errors, batch, tracings)
        return np.ma.median(np.ma.masked_invalid(np.hstack(errors)), axis=1).filled(0)

    def _predictor(self, network: Network) -> Predict:
        """It runs in the precision of the training, which has been proved for this network."""
        network = Backend(self._device).copy_for_prediction(network)
        backend = replace(self._backend, winograd=False)

        @torch.no_grad()
        def predict(frames: Pixels) -> Probabilities:
            with backend.training_pass(network):
                maps = network(as_input(torch.from_numpy(frames).to(self._device)))
            return Probabilities(*maps.probabilities())

        return predict

    @torch.no_grad()
    def _validation_loss(self) -> float:
        """It rests on what is given alone, and never on the network's own guesses."""
        network = Backend(self._device).copy_for_prediction(self._network)
        total = 0.0
        for batch in batches(range(self._held_out.scan_count), PREDICTION_BATCH):
            pixels, targets = self._held_out.plain_batch(np.array(batch))
            maps = network(as_input(pixels.to(self._device)))
            total += len(batch) * float(outline_loss(maps, targets.to(self._device)))
        return total / self._held_out.scan_count

    def _validate(self, cycle: int) -> None:
        self._log.event("progress", task="Validating", done=0, total=0)
        predict = self._predictor(self._network)
        scores = []
        for batch in batches(self._validation, PREDICTION_BATCH):
            scans = [self._scans.read(index) for index in batch]
            tracings = trace(predict(np.array([scan.frame.framed(scan.pixels) for scan in scans])))
            for index, scan, tracing in zip(batch, scans, tracings, strict=True):
                scores.append(self._scans.score(index, scan.given, tracing.in_picture(scan.frame)))
        figures = pooled(np.array(scores))
        loss = self._validation_loss()
        self._log.event("cycle", cycle=cycle, updates=self._state.update, figures=figures, validation_loss=loss)
        self._log.note(f"Cycle {cycle} of {self._recipe.schedule.cycles}: validation {in_words(figures)}.")
