"""The pages that are mostly tables: figures, experts, and two models compared."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtWidgets import QWidget

from octreview.analysis.cohort import Cohort
from octreview.analysis.routing import routing_of
from octreview.domain.prediction import ModelId
from octreview.evaluation.routing import collapse_notice
from octreview.gui.analysis.flow import Flow
from octreview.gui.analysis.page import TablesPage
from octreview.gui.common.theme import label, narrow_combo, row
from octreview.models.card import Card
from octreview.reports.drill_down import LinkTable, comparison_tables, figure_tables, routing_tables


class FiguresPage(TablesPage):
    def work(self) -> Callable[[Cohort], Any]:
        return figure_tables


class ExpertsPage(TablesPage):
    needs_reference = False

    def __init__(self) -> None:
        super().__init__()
        self.flow, self.collapse = Flow(), label(role="warning")
        self.flow.opened.connect(self.opened)
        self.stack.insertWidget(0, self.flow, 1)
        self.stack.insertWidget(1, self.collapse)

    def work(self) -> Callable[[Cohort], Any]:
        def compute(cohort: Cohort) -> Any:
            if cohort.question.card.network.kind != "moe":
                return None, [LinkTable(f"{cohort.question.card.name} has no experts.", [])]
            return (routing := routing_of(cohort)), routing_tables(routing)

        return compute

    def show_result(self, result: Any) -> None:
        routing, tables = result
        self.flow.setVisible(routing is not None)
        if routing:
            self.flow.show_routing(routing)
        self.collapse.setText(collapse_notice(routing.counts) if routing and routing.varied else "")
        self.collapse.setVisible(bool(self.collapse.text()))
        self.tables.show_tables(tables)

    def pictures(self) -> dict[str, QWidget]:
        return {} if self.flow.isHidden() else {"Flow through the experts": self.flow}


class ComparePage(TablesPage):
    def __init__(self, cards: Mapping[ModelId, Card]) -> None:
        super().__init__()
        self.other = narrow_combo("The other model", 16)
        for model, card in cards.items():
            self.other.addItem(card.name, model)
        self.other.setCurrentIndex(len(cards) - 1)
        self.other.activated.connect(self.asked)
        if len(cards) > 2:
            self.stack.insertLayout(0, row(label("Compare with", wrap=False), self.other, None))

    def work(self) -> Callable[[Cohort], Any]:
        chosen = self.other.currentData()

        def compute(cohort: Cohort) -> list[LinkTable]:
            question = cohort.question
            others = [model for model in (chosen, *question.cards) if model != question.model]
            alone = [LinkTable("Only one model is in use. Add another with File > Use another model.", [])]
            return comparison_tables(question, others[0]) if others else alone

        return compute
