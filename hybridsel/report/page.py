"""A report as one HTML page."""

import json
import re
from typing import Any

import jinja2

from hybridsel.data.describe import counted
from hybridsel.report.contents import Report
from hybridsel.report.figures import CaptionedFigure


def to_html(report: Report) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("hybridsel.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    record = report.results.record
    return templates.get_template("page.html.jinja").render(
        report=report,
        record=record,
        protocol=_protocol_text(record["config"]["evaluation"]),
        config=json.dumps(record["config"], indent=2, ensure_ascii=False),
        counted=counted,
        inline_svg=_inline_svg,
    )


def _inline_svg(figure: CaptionedFigure, name: str) -> str:
    """Without the XML prologue, and without the groups' ids, which every figure would repeat."""
    svg = figure.render("svg", name).decode()
    return re.sub(r'<g id="[\w.]+"', "<g", svg[svg.index("<svg") :])


def _protocol_text(evaluation: dict[str, Any]) -> str:
    if evaluation["protocol"] == "cv":
        text = f"{evaluation['folds']}-fold cross-validation"
    elif evaluation["protocol"] == "holdout":
        text = f"{100 * evaluation['test_size']:.3g} % of the rows held out"
    else:
        text = "paper protocol (optimistic)"
    if (evaluation["repeats"] or 1) > 1:
        text += f", {evaluation['repeats']} times"
        if evaluation["fixed_split"]:
            text += " on the same split"
    return text
