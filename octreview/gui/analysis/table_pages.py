"""These pages are mostly tables: the figures, the experts, and two models compared."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from octreview.analysis.cohort import Cohort
from octreview.analysis.routing import Routing, routing_of
from octreview.domain.prediction import ModelId
from octreview.evaluation.routing import collapse_notice
from octreview.gui.analysis.flow import Flow
from octreview.gui.analysis.page import TablesPage
from octreview.gui.common.theme import label, narrow_combo, row
from octreview.models.card import Card
from octreview.reports.drill_down import DrillDownTable, comparison_tables, figure_tables, routing_tables


class FiguresPage(TablesPage):
    def computation(self) -> Callable[[Cohort], list[DrillDownTable]]:
        return figure_tables


class ExpertsResult(NamedTuple):
    routing: Routing | None  # None for a model without experts
    tables: list[DrillDownTable]


class ExpertsPage(TablesPage):
    def __init__(self) -> None:
        super().__init__()
        self.flow = Flow()
        self.flow.opened.connect(self.opened)
        self.collapse_warning = label(role="warning")
        self.column.insertWidget(0, self.flow, 1)
        self.column.insertWidget(1, self.collapse_warning)

    def can_show(self, cohort: Cohort) -> bool:
        return bool(cohort.classified)

    def computation(self) -> Callable[[Cohort], ExpertsResult]:
        return _compute_routing

    def show_result(self, result: ExpertsResult) -> None:
        routing = result.routing
        self.flow.setVisible(routing is not None)
        if routing:
            self.flow.show_routing(routing)
        warning = collapse_notice(routing.counts) if routing and routing.varied else ""
        self.collapse_warning.setText(warning)
        self.collapse_warning.setVisible(bool(warning))
        self.tables.show_tables(result.tables)

    def pictures(self) -> dict[str, QWidget]:
        return {} if self.flow.isHidden() else {"Flow through the experts": self.flow}


def _compute_routing(cohort: Cohort) -> ExpertsResult:
    card = cohort.question.card
    if not card.routed:
        return ExpertsResult(None, [DrillDownTable(f"{card.name} has no experts.")])
    routing = routing_of(cohort)
    if not routing.entries:
        return ExpertsResult(None, [DrillDownTable("No scan in the list has been given a class.")])
    return ExpertsResult(routing, routing_tables(routing))


class ComparePage(TablesPage):
    def __init__(self, cards: Mapping[ModelId, Card]) -> None:
        super().__init__()
        self.other = narrow_combo("The other model", 16)
        for model, card in cards.items():
            self.other.addItem(card.name, model)
        self.other.setCurrentIndex(len(cards) - 1)
        self.other.activated.connect(self.controls_changed)
        if len(cards) > 2:
            self.column.insertLayout(0, row(label("Compare with", wrap=False), self.other, None))

    def computation(self) -> Callable[[Cohort], list[DrillDownTable]]:
        return partial(_compute_comparison, self.other.currentData())


def _compute_comparison(chosen: ModelId, cohort: Cohort) -> list[DrillDownTable]:
    """If the chosen model is the judged one itself, the first other model takes its place."""
    question = cohort.question
    others = [model for model in (chosen, *question.cards) if model != question.model]
    if not others:
        return [DrillDownTable("Only one model is in use. Add another with File > Use another model.")]
    return comparison_tables(question, others[0])
