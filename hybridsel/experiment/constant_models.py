"""Finding the trials whose learner learnt nothing, so that nobody blames their selector."""

from collections import defaultdict
from collections.abc import Iterable

from hybridsel._core.phrases import listed
from hybridsel.experiment.results import PipelineResult
from hybridsel.pipeline.trial import Trial

MARK = "‡"
MARK_MEANING = (
    f"{MARK} marks a learner that learnt nothing in at least one fold: it gave every test row the "
    "same prediction."
)


def is_constant(trial: Trial | None) -> bool:
    """Return whether a finished trial gave the same output for each of several test rows.

    Scores decide where there are any, since a useful model of a rare class may never predict it.
    """
    if trial is None:
        return False
    outputs = trial.predictions if trial.scores is None else trial.scores
    return len(outputs) > 1 and bool((outputs == outputs[0]).all())


def learnt_nothing(result: PipelineResult) -> bool:
    """Return whether the pipeline's model was constant in any fold."""
    return any(map(is_constant, result.finished))


def constant_model_notes(results: Iterable[PipelineResult]) -> list[str]:
    """Return a note on each learner that learnt nothing, with the data sets and the row counts."""
    cases: dict[tuple[str, bool], list[tuple[str, float]]] = defaultdict(list)
    for result in results:
        for trial in filter(is_constant, result.finished):
            rows = trial.measures["rows_kept"]
            fails_anyway = any(map(is_constant, result.trials.get("full", ())))
            lacks_rows = rows < trial.measures["train_rows"] and not fails_anyway
            cases[result.names["network"], lacks_rows].append((result.names["dataset"], rows))
    notes = []
    for (learner, lacks_rows), trials in cases.items():
        datasets, counts = zip(*trials, strict=True)
        span = " to ".join(f"{count:,.0f}" for count in sorted({min(counts), max(counts)}))
        source, advice = f"{span} rows", "Check the learner's options and the columns that it gets."
        if lacks_rows:
            source = f"so few rows ({span})"
            advice = "Such a score does not measure the selector. Keep more rows for this learner."
        notes.append(
            f"{MARK} {learner} learnt nothing from {source} on "
            f"{listed(list(dict.fromkeys(datasets)))}: in at least one fold, it gave every test "
            f"row the same prediction. {advice}"
        )
    return notes
