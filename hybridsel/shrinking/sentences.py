"""The sentences and tables of a verdict, which its text and its page both show."""

import math
from collections.abc import Iterator

from hybridsel._core.phrases import counted, listed
from hybridsel.data.options import WEIGHTS_NAME
from hybridsel.evaluation.metrics import METRICS
from hybridsel.shrinking import column_sentences
from hybridsel.shrinking.alternatives import Alternative, Kind
from hybridsel.shrinking.curve_fit import Loss
from hybridsel.shrinking.folds import NEW_FOLDS, TEST_FILE
from hybridsel.shrinking.verdict import Verdict

Table = list[list[str]]  # a header, and then the rows

_NOTABLE_LOG_LOSS = 0.05  # as a share of the loss on all the data
_NOTABLE_TOLERANCES = 3  # of a metric that has no limit
_KINDS: dict[Kind, str] = {
    "rows-only": "all columns (fewest rows)",
    "columns-only": "all rows (fewest columns)",
    "random-rows": "random rows (for a new sample)",
    "soft-labels": "soft labels (--labels soft)",
    "half-tolerance": "half the tolerance",
    "double-tolerance": "twice the tolerance",
}
_SMALLER_BY_DESIGN = ("soft-labels", "double-tolerance")


def cautions(verdict: Verdict) -> Iterator[str]:
    """Yield what may make every figure misleading, and so comes before the answer."""
    if verdict.leaks:
        names, metric = listed(list(map(repr, verdict.leaks))), verdict.first_metric
        text = (
            f"The target can be predicted almost perfectly from {names} alone, which may be a leak."
        )
        if verdict.without_leaks is not None:
            result = verdict.metrics[metric]
            values = verdict.without_leaks, result.value - result.vs_full.mean
            without, with_it = (_number(verdict, value, metric) for value in values)
            text += f" Without it, {METRICS[metric].title} is {without} instead of {with_it}."
        yield f"{text} If it is not available when you predict, leave it out with --drop."
    if verdict.ordered_by:
        yield (
            f"The rows are sorted by {verdict.ordered_by!r}, but the test rows were drawn at "
            f"random. If you will predict later rows, run again with --time {verdict.ordered_by}."
        )


def size(verdict: Verdict) -> str:
    """Say what the file holds, and what its columns cost."""
    if verdict.command == "columns":
        text = f"Kept {verdict.features_kept:,} of {counted(verdict.features, 'column')}."
        return text + column_sentences.cost(verdict)
    source_lines = verdict.rows * (len(verdict.classes) if verdict.source_is_soft else 1)
    share = 100 * verdict.lines_kept * verdict.features_kept / (source_lines * verdict.features)
    has_lines = verdict.lines_kept != verdict.rows_kept
    lines = f", as {verdict.lines_kept:,} weighted lines," if has_lines else ""
    unit = "features" if verdict.is_projected else "columns"
    text = (
        f"Kept {verdict.rows_kept:,} of {verdict.rows:,} rows{lines} and {verdict.features_kept:,} "
        f"of {verdict.features:,} {unit}: {float(f'{share:.3g}'):,g} % of the values."
    )
    if share > 100:
        text += " The file is larger than the source, since each row has a line for every class."
    return text + column_sentences.cost(verdict)


def conclusion(verdict: Verdict) -> str:
    """Say whether the file is safe to train on, and what it loses."""
    if verdict.is_whole and not verdict.searched:
        return "The file holds all rows and columns, so nothing is lost."
    outcome = (
        "Nothing was shrunk." if verdict.is_whole else "So this test says nothing about the file."
    )
    if verdict.unscored_classes:
        classes = listed(list(map(repr, verdict.unscored_classes)))
        return (
            f"Unclear: the class {classes} is missing from the training rows or the test rows, so "
            f"its loss is unknown. {outcome}"
        )
    if not verdict.has_learnt:
        title = METRICS[verdict.first_metric].title
        cause = "Either the model has learnt nothing, or there are too few rows to tell."
        if verdict.learnt_on_other_rows:
            cause = (
                "It was better on other rows, so the relation between the columns and the target "
                "may have changed."
            )
        opening = "Cannot shrink" if verdict.is_whole else "Unclear"
        return (
            f"{opening}: even with all the data, the {title} of {verdict.learner} on the test rows "
            f"is not significantly better than that of a constant prediction. {cause} {outcome}"
        )
    if verdict.is_whole:
        return (
            "No smaller table could be shown to stay within the tolerance (the loss that you "
            "accept). Either the model needs all the data, or there are too few rows to tell."
        )
    name = verdict.first_metric if verdict.finding == "within" else verdict.closest_metric
    loss, limit = verdict.losses[name]
    if math.isnan(loss.high):
        return f"Unclear: {METRICS[name].title} cannot be measured on these test rows."
    openings = {"within": "Safe to use", "outside": "Not safe to use", "unclear": "Unclear"}
    amount, title = _amount(verdict, abs(loss.mean), name), METRICS[name].title
    change = f"{'loses' if loss.mean >= 0 else 'gains'} about {amount} of {title}"
    if METRICS[name].lower_is_better:
        change = f"{'raises' if loss.mean >= 0 else 'lowers'} its {title} by about {amount}"
    change += " compared with training on"
    if _rounds_to_zero(verdict, loss.mean, name):
        change = f"reaches about the same {title} as with"
    bound = f"at most {_number(verdict, loss.high, name)}" if loss.high > 0 else "nothing"
    if verdict.finding == "outside":
        bound = f"at least {_number(verdict, loss.low, name)}"
    allowed = _number(verdict, limit, name, exact=True)
    result = verdict.metrics[name]
    if METRICS[name].has_relative_tolerance and (on_all_data := result.value - result.vs_full.mean):
        allowed += f", or about {100 * limit / on_all_data:.2g} % of the value with all the data"
    subject = "these columns" if verdict.command == "columns" else "this file"
    text = (
        f"{openings[verdict.finding]}: trained on {subject}, {verdict.learner} {change} all the "
        f"data. With 95 % confidence it loses {bound}, and the tolerance allows {allowed}."
    )
    if verdict.finding == "within" and len(verdict.losses) > 1:
        others = "metrics are within their limits"
        if len(verdict.losses) == 2:
            others = "metric is within its limit"
        text += f" The other {others} too."
        if (closest := verdict.closest_metric) != name:
            loss, limit = verdict.losses[closest]
            text += (
                f" The tightest limit is that of {METRICS[closest].title}: the loss is at "
                f"most {_amount(verdict, loss.high, closest)}, where "
                f"{_number(verdict, limit, closest, exact=True)} is allowed."
            )
    return text


def sample(verdict: Verdict) -> str | None:
    """Say on which rows a large table was searched, and what the others would add."""
    if verdict.unread_rows is None:
        return None
    text = (
        f"The search read a sample of {verdict.rows_searched:,} of the {verdict.rows:,} rows, so "
        "no model was trained on all of them."
    )
    name = verdict.first_metric if verdict.finding == "within" else verdict.closest_metric
    mean, _, high = verdict.unread_rows[name]
    if not math.isnan(high):
        text += (
            f" By extrapolation, the unread rows would add about {_amount(verdict, mean, name)} of "
            f"{METRICS[name].title}, and at most {_number(verdict, high, name)}."
        )
        text += "" if verdict.is_whole else " The bounds on the loss include that."
    if verdict.finding != "within" and verdict.has_learnt:
        text += " A larger --sample-rows leaves less to extrapolate."
    return text


def next_step(verdict: Verdict) -> str:
    """Say what the user can do with this verdict."""
    if verdict.finding == "within" and verdict.command == "columns":
        start = (
            "If the column in the warning is not a leak, collect" if verdict.leaks else "Collect"
        )
        return f"{start} the columns in columns.txt."
    if verdict.finding == "within":
        file = "projected.csv" if verdict.is_projected else "data.csv"
        is_renamed = verdict.is_weighted or (verdict.is_projected and verdict.weights_column)
        column = WEIGHTS_NAME if is_renamed else verdict.weights_column
        weights = f", with the weights in {column!r}" if column else ""
        start = "If the column in the warning is not a leak, train" if verdict.leaks else "Train"
        return f"{start} on {file}{weights}."
    if verdict.unscored_classes:
        return (
            "Every class needs both training rows and test rows. With --time, it needs rows in the "
            "latest period. Add such rows, or merge that class with another."
        )
    if verdict.learnt_on_other_rows:
        return "Before you shrink the table, find out how the test rows differ from the others."
    if not verdict.has_learnt:
        return "Check the target and the columns, try another --network, or collect more rows."
    gains, losses = verdict.unread_rows or {}, verdict.losses
    if any(gains[name].high > limit for name, (_, limit) in losses.items() if name in gains):
        return "Raise --sample-rows: the rows that were not read may add more than the tolerance."
    count, unit, tolerance = verdict.to_settle or (None, "rows", None)
    advice = []
    if tolerance:
        half = (
            "A list of half the columns"
            if verdict.command == "columns"
            else "A table of half the size"
        )
        advice.append(
            f"{half} would need a --tolerance of roughly {tolerance:g}, or a little more."
            if verdict.is_whole
            else f"This size is expected to pass with --tolerance {tolerance:g}."
        )
    if count:
        source = "about" if unit == "test rows" else "a source table of about"
        advice.append(
            f"A clear answer at a tolerance of {verdict.tolerance:g} would need {source} {count:,} "
            f"{unit}."
        )
    elif not verdict.is_whole:
        step = "keep more columns" if verdict.command == "columns" else "keep more rows or columns"
        if verdict.features_kept == verdict.features:
            step = "keep more rows"
        if verdict.budget is not None and verdict.features_kept != verdict.features_asked:
            step = "raise the budget"
        advice.append(f"Otherwise {step}." if advice else f"{step.capitalize()}.")
    return " ".join(advice) or "Train on the whole table, or allow a larger --tolerance."


def more_rows(verdict: Verdict) -> str | None:
    """Say what twice the rows would gain."""
    if verdict.more_rows is None:
        return None
    name, (mean, low, high) = verdict.first_metric, verdict.more_rows
    gain = f"gain about {_amount(verdict, mean, name)} of {METRICS[name].title} ("
    if METRICS[name].lower_is_better:
        gain = f"lower {METRICS[name].title} by about {_amount(verdict, mean, name)} ("
    if _rounds_to_zero(verdict, mean, name):
        gain = f"leave {METRICS[name].title} about the same (a gain "
    return (
        f"Collecting twice as many rows would {gain}between {_number(verdict, low, name)} and "
        f"{_number(verdict, high, name)})."
    )


def contents(verdict: Verdict) -> dict[str, str]:
    """Return the file's columns, the copies that were left out, and the classes, by heading."""
    columns = "all" if verdict.features_kept == verdict.features else listed(verdict.columns, 30)
    if verdict.is_projected:
        columns = f"{counted(verdict.features_kept, 'feature')} made from all columns"
    classes = [f"{name} ({new:,} of {old:,})" for name, (old, new) in verdict.classes.items()]
    copies = [f"{copy} (of {original})" for copy, original in verdict.copies.items()]
    texts = {"columns": columns, "copies": listed(copies, 12)}
    if verdict.command == "shrink":
        texts["classes"] = listed(classes, 12)
    return {heading: text for heading, text in texts.items() if text}


def method_of_test(verdict: Verdict) -> str:
    """Say on which rows the figures were measured."""
    others = "lists of this length" if verdict.command == "columns" else "files of this size"
    subject = "this exact file" if verdict.test_set == TEST_FILE else others
    text = (
        f"Models trained on {subject} were tested on {verdict.test_rows:,} rows, from "
        f"{verdict.test_set}."
    )
    if verdict.is_whole:
        whole = "sample" if verdict.is_sampled else "table"
        text = f"The whole {whole} was tested on {verdict.test_rows:,} rows."
    elif verdict.searched and verdict.test_set not in (NEW_FOLDS, TEST_FILE):
        text += " The same rows were used to choose the size. For an independent test, use --test."
    if verdict.failed_sizes:
        text += f" {counted(verdict.failed_sizes, 'smaller size')} did not pass this test."
    if verdict.source_is_soft:
        text += (
            " The source has soft labels, which are a model's predictions. To score on observed "
            "labels, use --test."
        )
    if verdict.vs_random and not verdict.is_whole:
        text += ' "Random rows" is the score with the same number of rows, drawn at random.'
    return text


def metric_table(verdict: Verdict) -> Table:
    header = ["", "this size", "all data", "loss", "at most", "allowed", "random rows"]
    if verdict.is_sampled:
        header[2:5] = "sample", "loss to sample", "to all, at most"
    width = 2 if verdict.is_whole else len(header) - (verdict.vs_random is None)
    table = [header[:width]]
    for name, (value, vs_full, vs_random, limit, loss) in verdict.metrics.items():
        cells = [
            METRICS[name].title,
            _number(verdict, value, name),
            _number(verdict, value - vs_full.mean, name),
            _number(verdict, -METRICS[name].sign * vs_full.mean, name),
            _number(verdict, loss.high, name) if loss else "",
            "" if limit is None else _number(verdict, limit, name, exact=True),
            _number(verdict, value - vs_random.mean, name) if vs_random else "",
        ]
        if not math.isnan(value):
            table.append(cells[:width])
    return table


def alternatives_table(verdict: Verdict) -> Table:
    """Return the other sizes that are expected to pass, or no table if there are none."""
    name = verdict.first_metric

    def is_whole(each: Alternative) -> bool:
        return (each.rows, each.features) == (verdict.rows, verdict.features)

    def line(each: Alternative) -> list[str]:
        title = _KINDS[each.kind]
        if is_whole(each):
            return [title, f"{each.rows:,}", f"{each.features:,}", "0 (the whole table)"]
        if verdict.is_own_size(each):
            return [title, f"{each.rows:,}", f"{each.features:,}", "this size"]
        is_smaller = each.rows * each.features < verdict.rows_kept * verdict.features_kept
        if verdict.searched and is_smaller and each.kind not in _SMALLER_BY_DESIGN:
            title += ": smaller, but unconfirmed"
        loss = _with_range(verdict, each.loss, name)
        return [title, f"{each.rows:,}", f"{each.features:,}", loss]

    ordered = sorted(verdict.alternatives, key=lambda each: list(_KINDS).index(each.kind))
    unit = "features" if verdict.is_projected else "columns"
    table = [["with", "rows", unit, f"loss of {METRICS[name].title}"], *map(line, ordered)]
    if verdict.command == "columns":
        table = [[kind, *cells] for kind, _, *cells in table]
    return [] if all(is_whole(each) or verdict.is_own_size(each) for each in ordered) else table


def unfit_uses(verdict: Verdict) -> Iterator[str]:
    """Yield the ends of the sentence "The file is not suitable for ..."."""
    if verdict.labels == "soft":
        yield (
            "testing a model, or studying the labels: they are a model's predictions, not "
            "observations."
        )
    elif verdict.selector and not verdict.is_whole:
        study = "counting how common a class is" if verdict.classes else "describing the target"
        yield f"testing a model, or {study}: its rows are not a random sample."
    if verdict.is_weighted:
        yield "training without its sample_weight column."
    if verdict.is_whole:
        return
    if verdict.classes:
        yield from _unfit_for_probabilities(verdict)
    for name, result in verdict.metrics.items():
        loss = -result.vs_full.mean
        falls = loss > _NOTABLE_TOLERANCES * verdict.tolerance and result.vs_full.high < 0
        if result.limit is None and METRICS[name].is_percent and falls:
            yield f"a use in which {METRICS[name].title} matters: it falls by {loss:.1f} points."
    if verdict.needs_encoder:
        yield (
            f"training {verdict.learner} on the raw columns: it was tested on the output of "
            "hybridsel.TableEncoder, which scales them and takes the logarithm of skewed ones."
        )
    yield (
        f"a learner very different from {verdict.learner}: to test yours, run again with --network."
    )


def _unfit_for_probabilities(verdict: Verdict) -> Iterator[str]:
    log_loss = verdict.metrics["log_loss"]
    full = log_loss.value - log_loss.vs_full.mean
    if log_loss.vs_full.mean > _NOTABLE_LOG_LOSS * full and log_loss.vs_full.low > 0:
        rise = f"{100 * log_loss.vs_full.mean / full:.0f} % higher" if full > 0 else "no longer 0"
        untried = ["--metric log_loss"] if verdict.metric != "log_loss" else []
        if verdict.labels != "soft" and verdict.command == "shrink":
            untried.append("--labels soft")
        advice = f", or run again with {' or '.join(untried)}" if untried else ""
        yield (
            f"predicting probabilities: the log loss is {rise}. Calibrate the model on other "
            f"rows{advice}."
        )


def _number(verdict: Verdict, value: float, metric: str, exact: bool = False) -> str:
    """Format a value of the metric. If `exact`, trailing zeros are left out."""
    if math.isnan(value):
        return ""
    text = f"{value:z,.{METRICS[metric].digits_near(verdict.metrics[metric].value)}f}"
    return text.rstrip("0").rstrip(".") if exact and "." in text else text


def _rounds_to_zero(verdict: Verdict, value: float, metric: str) -> bool:
    return _number(verdict, value, metric, exact=True) == "0"


def _amount(verdict: Verdict, value: float, metric: str) -> str:
    """Format a difference in the metric with its unit, unless that is the target's own."""
    unit = {"percent": " points", "nats": " nats"}.get(METRICS[metric].unit, "")
    return _number(verdict, value, metric) + unit


def _with_range(verdict: Verdict, loss: Loss, metric: str) -> str:
    mean, low, high = (_number(verdict, value, metric) for value in loss)
    return f"{mean} ({low} to {high})"
