"""The opening of the report: each pipeline's outcome in plain words."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from hybridsel.report.across import signed_ranks
from hybridsel.report.study import AGAINST, BETTER, CLOSE, UNTESTED, WORSE, Entry, Study

_ORDER = (BETTER, WORSE, CLOSE, UNTESTED)


class Finding(NamedTuple):
    badges: list[tuple[str, str]]  # a verdict, and its wording
    detail: str


class Verdict(NamedTuple):
    pipeline: str
    facts: str
    findings: list[Finding]  # one a control


class Verdicts(NamedTuple):
    headlines: list[str]
    controls: list[str]
    rows: list[Verdict]


def verdicts_of(studies: Sequence[Study]) -> Verdicts:
    """The verdicts on one data set, or their tally over several."""
    entries = [entry for study in studies for entry in study.planned]
    controls = [name for name in AGAINST if any(name in entry.differences for entry in entries)]
    several = len(studies) > 1
    overall = {name: signed_ranks(studies, name)["verdict"] for name in controls if several}
    rows = []
    for group in zip(*(study.planned for study in studies), strict=True):
        name = group[0].pipeline + " *" * (not all(entry.complete for entry in group))
        finished = [entry for entry in group if entry.summary]
        findings = [_finding(group, control) for control in controls]
        for finding, tests in zip(findings, overall.values(), strict=False):
            if (verdict := tests.get(group[0].pipeline)) in (BETTER, WORSE):
                finding.badges.insert(0, (verdict, f"{verdict} overall"))
        rows.append(Verdict(name, _facts(finished, several), findings))
    noun = "results on single data sets" if several else "pipelines"
    headlines = [_headline(entries, control, noun) for control in controls]
    return Verdicts(headlines, [AGAINST[control] for control in controls], rows)


def _tally(entries: Sequence[Entry], control: str) -> list[tuple[str, int]]:
    found = Counter(e.differences[control].verdict for e in entries if control in e.differences)
    return [(verdict, found[verdict]) for verdict in _ORDER if found[verdict]]


def _headline(entries: Sequence[Entry], control: str, noun: str) -> str:
    tally = _tally(entries, control)
    total = sum(count for _, count in tally)
    if total == 1:
        return f"Against {AGAINST[control]}: {tally[0][0]}."
    parts = ", ".join(f"{count} {verdict}" for verdict, count in tally)
    return f"Against {AGAINST[control]}, of {total:,} {noun}: {parts}."


def _facts(entries: Sequence[Entry], several: bool) -> str:
    if not entries:
        return "no fold has finished"
    accuracy = fmean(entry.mean("accuracy") for entry in entries)
    rows = _percent(fmean(e.mean("rows_kept") / e.mean("train_rows") for e in entries))
    if several:
        features = _percent(fmean(e.mean("features_kept") / e.mean("features") for e in entries))
    else:
        kept, given = (entries[0].mean(name) for name in ("features_kept", "features"))
        features = f"{round(kept, 1):,g} of {given:,.0f}"
    mean = "mean accuracy" if several else "accuracy"
    return f"{accuracy:.2f} % {mean} with {rows} rows and {features} features"


def _percent(share: float) -> str:
    return "all" if share == 1 else f"{100 * share:.3g} % of the"


def _finding(entries: Sequence[Entry], control: str) -> Finding:
    found = [entry.differences[control] for entry in entries if control in entry.differences]
    if not found:
        if entries[0].is_own(control):
            return Finding([], "this is the control")
        return Finding([], "not finished" if entries[0].line.keys[control] else "keeps every row")
    mean = fmean(each.mean for each in found)
    if len(entries) > 1:
        badges = [(verdict, f"{verdict} on {n}") for verdict, n in _tally(entries, control)]
        return Finding(badges, f"{_signed(mean)} points on average")
    verdict = wording = found[0].verdict
    if control == "full" and verdict in (BETTER, WORSE):
        wording = f"{'gains' if mean > 0 else 'costs'} {abs(mean):.1f} points"
    interval = f" ({_signed(found[0].low)} to {_signed(found[0].high)})" * (verdict != UNTESTED)
    return Finding([(verdict, wording)], f"{_signed(mean)} points{interval}")


def _signed(points: float) -> str:
    return f"{points:+z.2f}".replace("-", "\N{MINUS SIGN}")
