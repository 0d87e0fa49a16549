"""Accuracy against the rows or the features kept."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hybridsel.report.axes import GREY, PANEL_WIDTH, Mark, Scale, colour_of, legend, x_axis, y_axis
from hybridsel.report.canvas import MUTED, Canvas, Stroke, tint
from hybridsel.report.exhibits import Figures
from hybridsel.report.study import Entry, Study

_NUMERIC_BUDGET = re.compile(r"(rows|features)=[\d.e/-]+(, )?")


class _Point(NamedTuple):
    kept: float
    accuracy: float
    name: str


def trade_offs(study: Study) -> Iterator[Figures]:
    networks = dict.fromkeys(entry.line.names["network"] for entry in study.entries)
    for role, unit in (("selector", "rows"), ("reducer", "features")):
        if any(entry.uses(role) for entry in study.entries):
            caption = f"A mark for each pipeline. Solid lines join the budgets of one {role}."
            panels = list(map(_TradeOff(study, role).panel, networks))
            yield Figures(f"Accuracy against {unit} kept", caption, panels)


class _TradeOff:
    """Colour tells the methods of `role` apart, and form those of the other stage.

    Each network has a panel, with the same marks and the same scale of accuracy.
    """

    def __init__(self, study: Study, role: str) -> None:
        self.role, self.by_rows = role, role == "selector"
        self.other = "reducer" if self.by_rows else "selector"
        self.entries = study.with_references
        self.most = 100 if self.by_rows else len(study.overview.columns)
        methods = dict.fromkeys(self._method(entry) for entry in self.entries if entry.uses(role))
        self.colours = {name: colour_of(at) for at, name in enumerate(methods)} | {"none": GREY}
        self.forms = list(dict.fromkeys(entry.line.names[self.other] for entry in study.entries))
        self.span = [point.accuracy for entry in self.entries for point in self._points(entry)]

    def _method(self, entry: Entry) -> str:
        """The stage's label without its budget, which the axis shows."""
        label = _NUMERIC_BUDGET.sub("", entry.line.names[self.role])
        return label.replace(", )", ")").replace("()", "")

    def _points(self, entry: Entry) -> Iterator[_Point]:
        """The pipeline's point, and then its random control's."""
        accuracy, share = entry.mean("accuracy"), entry.mean("rows_kept") / entry.mean("train_rows")
        kept = 100 * share if self.by_rows else entry.mean("features_kept")
        yield _Point(kept, accuracy, entry.name)
        if self.by_rows and (gap := entry.differences.get("random")):
            yield _Point(kept, accuracy - gap.mean, f"random rows for {entry.name}")

    def panel(self, network: str) -> Canvas:
        series: dict[Mark, list[_Point]] = {}
        whole = []
        for entry in (each for each in self.entries if each.line.names["network"] == network):
            if not (entry.uses(self.role) or entry.uses(self.other)):
                whole.append(entry.mean("accuracy"))
                continue
            colour = self.colours[self._method(entry)]
            form = self.forms.index(entry.line.names[self.other])
            for hollow, point in zip((False, True), self._points(entry), strict=False):
                series.setdefault(Mark(colour, form, hollow), []).append(point)

        canvas = Canvas(network, PANEL_WIDTH)
        canvas.write(network, bold=True)
        y, left, right = y_axis(canvas, self.span, "accuracy (%)")
        budgets = [self.most, *(point.kept for points in series.values() for point in points)]
        log = max(budgets) > 20 * min(budgets) > 0
        x = Scale.around(budgets if log else [0, *budgets], left, right, log)
        canvas.add(*(Stroke([(left, y(level)), (right, y(level))], dashed=True) for level in whole))
        _draw_series(canvas, series, x, y)
        label = "training rows kept (%)" if self.by_rows else "features kept"
        x_axis(canvas, x, y.end, label + ", log scale" * log, least_step=1)
        self._explain(canvas, list(series), bool(whole))
        return canvas

    def _explain(self, canvas: Canvas, marks: list[Mark], has_whole: bool) -> None:
        keys: list[tuple[str, Mark | None]] = [
            (f"no {self.role}" if name == "none" else name, Mark(colour))
            for name, colour in self.colours.items()
            if any(mark.colour == colour for mark in marks)
        ]
        if any(mark.hollow for mark in marks):
            keys.append(("its random control", Mark(MUTED, hollow=True)))
        legend(canvas, keys + [("all data", None)] * has_whole)
        if len(self.forms) > 1:
            names = (f"no {self.other}" if name == "none" else name for name in self.forms)
            legend(canvas, [(name, Mark(MUTED, form)) for form, name in enumerate(names)])


def _draw_series(canvas: Canvas, series: dict[Mark, list[_Point]], x: Scale, y: Scale) -> None:
    for mark, points in series.items():
        if len(points) > 1 and not mark.hollow:
            line = [(x(kept), y(accuracy)) for kept, accuracy, _ in sorted(points)]
            canvas.add(Stroke(line, tint(mark.colour, 0.55), 1.2))
    for mark in sorted(series, key=lambda mark: not mark.hollow):
        for kept, accuracy, name in series[mark]:
            canvas.add(*mark.at(x(kept), y(accuracy), f"{name}: {accuracy:.2f} %"))
