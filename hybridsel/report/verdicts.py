"""The opening of the report: each pipeline's outcome in plain words."""

from collections.abc import Iterable, Sequence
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
    headlines = [
        _headline(name, _verdicts(entries, name), list(overall.get(name, ()))) for name in controls
    ]
    return Verdicts(headlines, [AGAINST[control] for control in controls], rows)


def _verdicts(entries: Iterable[Entry], control: str) -> list[str]:
    return [entry.differences[control].verdict for entry in entries if control in entry.differences]


def _tally(verdicts: list[str]) -> list[tuple[str, int]]:
    return [(verdict, verdicts.count(verdict)) for verdict in _ORDER if verdict in verdicts]


def _in_words(verdicts: list[str]) -> str:
    if len(verdicts) == 1:
        return verdicts[0]
    return ", ".join(f"{count:,} {verdict}" for verdict, count in _tally(verdicts))


def _headline(control: str, singly: list[str], overall: list[str]) -> str:
    text = f"Against {AGAINST[control]}"
    if overall:
        text += f", overall: {_in_words(overall)}. On single data sets"
    return f"{text}: {_in_words(singly)}."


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
        tally = _tally(_verdicts(entries, control))
        badges = [(verdict, f"{verdict} on {n}") for verdict, n in tally]
        return Finding(badges, f"{_signed(mean)} points on average")
    verdict = wording = found[0].verdict
    if control == "full" and verdict in (BETTER, WORSE):
        wording = f"{'gains' if mean > 0 else 'costs'} {abs(mean):.1f} points"
    interval = f" ({_signed(found[0].low)} to {_signed(found[0].high)})" * (verdict != UNTESTED)
    return Finding([(verdict, wording)], f"{_signed(mean)} points{interval}")


def _signed(points: float) -> str:
    return f"{points:+z.2f}".replace("-", "\N{MINUS SIGN}")
