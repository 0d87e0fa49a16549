"""The opening of the report: which pipeline is best, and which small one is good enough."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from hybridsel._core.phrases import counted
from hybridsel.config.labels import identity, without_budgets
from hybridsel.evaluation.metrics import Metric
from hybridsel.experiment.constant_models import constant_model_notes, is_constant
from hybridsel.report import significance
from hybridsel.report.pipeline_scores import (
    BETTER,
    CLOSE,
    CONTROL_TITLES,
    TIE_DIGITS,
    UNTESTED,
    WORSE,
    DatasetScores,
    control_keys,
    marked,
    pipelines_by_key,
)
from hybridsel.report.tabular.tables import (
    CaptionedTable,
    TableColumn,
    number_column,
    tally_column,
    text_column,
)

SIZE_DEFINITION = "Size is the share of the rows times the share of the columns or features."
_USEFUL_R2 = 3  # in percent
_MAX_SELECTORS = 5  # the answer compares so many selectors with random rows
_VERDICT_SENTENCES = {
    BETTER: "It is significantly better.",
    WORSE: "It is significantly worse.",
    CLOSE: "The difference is not significant.",
    UNTESTED: "There are too few folds for a test.",
    significance.TOO_FEW_SETS: "",  # `limits` says so once for all pipelines
}


@dataclass(frozen=True)
class Standings:
    """The pipelines' mean scores over some data sets, and their tests against the controls.

    `best` and `smallest` are the answer, as keys of pipelines. `sentences`, `limits` and `table`
    present it.
    """

    metric: Metric
    datasets: Sequence[DatasetScores]
    n_left_out: int  # the number of data sets that are left out because some pipeline lacks them

    @classmethod
    def of(cls, datasets: Sequence[DatasetScores]) -> "Standings":
        """Return the standings over those data sets that all pipelines have finished.

        Means can only be compared over the same data sets. A pipeline that has finished at most
        half as many as another is ignored in this choice, and if no data set qualifies, all are
        used.
        """
        finished = [{p.key for p in each.pipelines if p.is_complete} for each in datasets]
        counts = {key: sum(key in keys for keys in finished) for key in pipelines_by_key(datasets)}
        required_keys = {key for key, count in counts.items() if 2 * count > max(counts.values())}
        shared = [
            each for each, keys in zip(datasets, finished, strict=True) if required_keys <= keys
        ]
        used = shared or datasets
        return cls(datasets[0].metric, used, len(datasets) - len(used))

    @property
    def _tie_digits(self) -> int:
        return self.datasets[0].tie_digits()

    @property
    def _score_format(self) -> str:
        return self.datasets[0].score_format()

    @cached_property
    def means(self) -> pd.DataFrame:
        """A frame of each pipeline's means over the data sets, indexed by key, the best first.

        Of pipelines with equal scores, the smaller comes first.
        """
        rows = pd.DataFrame(
            {
                "key": each.key,
                "finished": each.is_complete,
                "is_listed": each.is_listed,
                "learnt_nothing": each.learnt_nothing,
                "ever_learnt": not all(map(is_constant, each.result.finished)),
                "score": each.score,
                "auc": each.summary.get("auc", math.nan),
                "size": each.size,
                "rows_percent": each.rows_percent,
                "features_percent": each.features_percent,
            }
            for dataset in self.datasets
            for each in dataset.pipelines
        )
        groups = rows.groupby("key", sort=False)
        means = groups.mean().assign(complete=groups["finished"].sum() == len(self.datasets))
        pipelines = pipelines_by_key(self.datasets)
        labels = pd.Series([pipelines[key].label for key in means.index], index=means.index)
        means["name"] = labels.where(means["complete"], labels + " *")
        means["is_control"] = means.index.isin(control_keys(self.datasets))
        means["learnt_nothing"] = means["learnt_nothing"] > 0
        order = means.assign(gain=self.metric.sign * means["score"].round(self._tie_digits))
        return order.sort_values(["gain", "size"], ascending=[False, True], kind="stable")

    @cached_property
    def tests(self) -> dict[str, pd.DataFrame]:
        """The `significance.control_tests` of each control that some pipeline has."""
        by_control = {
            control: significance.control_tests(self.datasets, control)
            for control in CONTROL_TITLES
        }
        return {control: tests for control, tests in by_control.items() if len(tests)}

    @cached_property
    def _candidates(self) -> pd.DataFrame:
        """The rows of `means` that may be the answer.

        They are the config's pipelines that are no controls, are complete, and have learnt
        something. Each of the last two conditions is waived if no pipeline meets it.
        """
        means = self.means[~self.means["is_control"]]
        for quality in ("is_listed", "complete", "ever_learnt"):
            if means[quality].any():
                means = means[means[quality] > 0]
        return means

    @property
    def best(self) -> str:
        """The key of the candidate with the best mean score."""
        return self._candidates.index[0]

    @cached_property
    def reference(self) -> str | None:
        """The key of the best complete all-data control, from which the tolerance is measured."""
        keys = self.means.index[self.means["is_control"] & self.means["complete"]]
        return keys[0] if len(keys) else None

    @property
    def tolerated_score(self) -> float | None:
        """The worst score within the tolerance: one point, or 1 % of an error, from `reference`."""
        if self.reference is None:
            return None
        on_all_data = self.row(self.reference)["score"]
        return on_all_data - self.metric.sign * self.metric.allowed_loss(1, on_all_data)

    @cached_property
    def smallest(self) -> str | None:
        """The key of the smallest candidate on less data that is within the tolerance, if any is.

        All learners must reach the same score, so no candidate is both smaller and better.
        """
        if self.tolerated_score is None:
            return None
        means = self._candidates
        margins = self.metric.sign * (means["score"] - self.tolerated_score)
        sizes = means["size"][(margins.round(self._tie_digits) >= 0) & (means["size"] < 100)]
        return str(sizes.round(TIE_DIGITS).idxmin()) if len(sizes) else None

    @property
    def picks(self) -> dict[str, str]:
        """The tags of the best and of the smallest pipeline, by key."""
        if self.smallest == self.best:
            return {self.best: "best, smallest"}
        return {self.best: "best"} | ({self.smallest: "smallest"} if self.smallest else {})

    @property
    def tolerance_phrase(self) -> str:
        """The tolerance in words, such as "within one point of all the data"."""
        tolerance = "1 %" if self.metric.has_relative_tolerance else "one point"
        if self.means["is_control"].sum() > 1:
            return f"within {tolerance} of the best learner on all the data"
        return f"within {tolerance} of all the data"

    def row(self, key: str) -> dict[Any, Any]:
        """Return one pipeline's row of `means`."""
        return self.means.loc[key].to_dict()

    def answer(self) -> str:
        """Return the sentences that name the best pipeline and the smallest good one."""
        best, smallest = self.best, self.smallest
        start = "Apart from the controls, the" if self.means["is_control"].any() else "The"
        answer = f"{start} best pipeline is {self._describe_pipeline(best)}."
        gaps = [
            f"{self._gap(test['difference'])} against {title}"
            for title, test in self._tests_of(best)
        ]
        if gaps:
            in_order = filter(None, [", ".join(gaps[:-1]), gaps[-1]])
            direction = " (negative is better)" * self.metric.lower_is_better
            answer += f" Its difference{direction} is {' and '.join(in_order)}."
        if self.reference is None:
            return answer
        within = f"{self.tolerance_phrase} ({self._score(self.reference)})"
        if smallest == best:
            return f"{answer} It is also the smallest pipeline {within}."
        if smallest:
            return (
                f"{answer} The smallest pipeline {within} is {self._describe_pipeline(smallest)}."
            )
        return f"{answer} No pipeline on less data is {within}."

    def sentences(self) -> list[str]:
        """Return the answer, and then the tests of the pipelines that a reader will ask about.

        Those are the picks, and the best pipeline of each of the best selectors.
        """
        paragraphs = [self.answer()]
        for key in self.picks:
            paragraphs += [self._describe_test(key, *each) for each in self._tests_of(key)]
        for key in self._best_by_selector():
            if key not in self.picks:
                test = self.tests["random"].loc[key].to_dict()
                paragraphs.append(self._describe_test(key, CONTROL_TITLES["random"], test))
        return paragraphs

    def _best_by_selector(self) -> list[str]:
        """Return the best candidate of each of the best selectors that have a random control."""
        pipelines, tested = (
            pipelines_by_key(self.datasets),
            self.tests.get("random", pd.DataFrame()),
        )
        leaders: dict[str, str] = {}
        for key in self._candidates.index:
            if key in tested.index:
                selector = without_budgets(pipelines[key].description)["selector"]
                leaders.setdefault(identity(selector), key)
        return list(leaders.values())[:_MAX_SELECTORS]

    @property
    def _dominated_by_majority(self) -> list[DatasetScores]:
        """The data sets on which no model is much more accurate than the largest class.

        The list is empty unless the metric is accuracy.
        """
        if self.metric.name != "accuracy":
            return []
        return [each for each in self.datasets if each.majority_accuracy is not None]

    def baseline_warnings(self) -> list[str]:
        """Return the warnings about models that do no better than a constant prediction."""
        results = (
            replace(each.result, names=each.result.names | {"dataset": dataset.name})
            for dataset in self.datasets
            for each in dataset.pipelines
        )
        return self._majority_warnings() + self._mean_warnings() + constant_model_notes(results)

    def _mean_warnings(self) -> list[str]:
        """Return a warning, or none, about numeric targets of which no model explains much."""
        cases = []
        for dataset in self.datasets:
            best = pd.Series([each.summary.get("r2", math.nan) for each in dataset.pipelines]).max()
            if best < _USEFUL_R2:
                cases.append(f"{dataset.name}: the highest R² is {best:z.2f} %")
        warning = f"No model does much better than always predicting the mean ({'; '.join(cases)})."
        return [warning] if cases else []

    def _majority_warnings(self) -> list[str]:
        """Return a warning, or none, about data sets on which accuracy says little."""
        if not self._dominated_by_majority:
            return []
        cases, has_auc = [], False
        for dataset in self._dominated_by_majority:
            best = max(dataset.pipelines, key=lambda each: each.score)
            case = f"{dataset.name}: {dataset.majority_accuracy:.2f} % against {best.score:.2f} %"
            if pd.notna(auc := best.summary["auc"]):
                case += f", at an AUC of {auc:.2f} %"
                has_auc = True
            cases.append(case)
        advice = "auc" if has_auc else "balanced_accuracy"
        return [
            "Always predicting the largest class is nearly as accurate as the best model, or more "
            f"so ({'; '.join(cases)}). Accuracy says little there: use --metric {advice}."
        ]

    def limits(self) -> list[str]:
        """Return the warnings that qualify the answer: weak tests, and unfinished pipelines."""
        limits = self.baseline_warnings() + [
            f"There is no verdict against {CONTROL_TITLES[control]}. {reason}"
            for control, tests in self.tests.items()
            if (reason := significance.lack_of_power_note(tests))
        ]
        if self.n_left_out:
            limits.append(
                f"This answer leaves out {counted(self.n_left_out, 'data set')}, on which some "
                "pipelines have not finished."
            )
        if len(self.datasets) > 1 and not self.means["complete"].all():
            limits.append(
                "A pipeline marked * has not finished on all of these data sets, so its means "
                "cannot be compared with the others'."
            )
        return limits

    def _score(self, key: str) -> str:
        """Return a pipeline's mean score, with a percent sign if the metric has one."""
        return f"{self.row(key)['score']:{self._score_format}}" + " %" * self.metric.is_percent

    def _signed(self, value: float) -> str:
        return f"{value:+z{self._score_format}}".replace("-", "\N{MINUS SIGN}")

    def _gap(self, difference: float) -> str:
        """Return a difference with its sign, and in points if the metric is in percent."""
        return self._signed(difference) + " points" * self.metric.is_percent

    def _describe_pipeline(self, key: str) -> str:
        """Return a pipeline's name, with its score and its shares of the rows and columns."""
        row, score = self.row(key), self._score(key)
        title = f"mean {self.metric.title}" if len(self.datasets) > 1 else self.metric.title
        article = "an" if title.isupper() else "a"  # RMSE and MAE are read letter by letter
        figure = f"{score} {title}" if self.metric.is_percent else f"{article} {title} of {score}"
        rows, share = (_share_phrase(row[name]) for name in ("rows_percent", "features_percent"))
        inputs = f"{share} columns"
        pipeline = pipelines_by_key(self.datasets)[key]
        if pipeline.uses("reducer") and pipeline.result.finished[0].columns is None:
            inputs = f"{row['features_percent']:.3g} % as many features as there are columns"
        name = marked(row["name"], row["learnt_nothing"])
        return f"{name}, with {figure} from {rows} rows and {inputs}"

    def _tests_of(self, key: str) -> list[tuple[str, dict[Any, Any]]]:
        """Return the title of each control that a pipeline has, with its test against it."""
        return [
            (CONTROL_TITLES[control], tests.loc[key].to_dict())
            for control, tests in self.tests.items()
            if key in tests.index
        ]

    def _describe_test(self, key: str, control_title: str, test: dict[Any, Any]) -> str:
        """Return sentences that give a test's wins, losses, difference, interval and verdict."""
        gap = self._gap(test["difference"])
        if "low" in test and pd.notna(test["low"]):
            gap += f" (95 % interval {self._signed(test['low'])} to {self._signed(test['high'])})"
        wins, ties, losses = (int(test[name]) for name in ("wins", "ties", "losses"))
        cases = counted(wins + ties + losses, "data set" if len(self.datasets) > 1 else "fold")
        return (
            f"Against {control_title}, {self.row(key)['name']} wins on {wins} of {cases} and loses "
            f"on {losses}, with a mean difference of {gap}. {_VERDICT_SENTENCES[test['verdict']]}"
        ).strip()

    def table(self) -> CaptionedTable:
        """Return the summary: each pipeline's score, size and gaps, and then the controls'."""
        means, form = self.means.sort_values("is_control", kind="stable"), self._score_format
        tags = dict.fromkeys(means.index[means["is_control"]], "control") | self.picks
        names = text_column("pipeline", means["name"])
        scores = number_column(self.metric.title, means["score"], form)
        columns = [
            names.with_notes(f"({tags[key]})" if key in tags else "" for key in means.index),
            scores.bold_where(means.index == self.best).with_marks(means["learnt_nothing"]),
            number_column("size %", means["size"], ".1f"),
        ]
        if self._dominated_by_majority and means["auc"].notna().any():
            columns.insert(2, number_column("AUC", means["auc"]))
        parts = {"rows %": means["rows_percent"], "features %": means["features_percent"]}
        has_room = len(self.tests) < len(CONTROL_TITLES)  # each control takes two columns
        if has_room and not any(part.round(TIE_DIGITS).eq(100).all() for part in parts.values()):
            columns += [
                replace(number_column(title, part, ".1f"), is_optional=True)
                for title, part in parts.items()
            ]
        for control, tests in self.tests.items():
            columns += _gap_columns(CONTROL_TITLES[control], tests.reindex(means.index), form)
        n_controls = int(means["is_control"].sum())
        return CaptionedTable("Summary", self._caption(), columns, footer_rows=n_controls)

    def _caption(self) -> str:
        """Return the summary's caption, which must suffice where the table is exported."""
        over = counted(len(self.datasets), "data set") if len(self.datasets) > 1 else "the folds"
        caption = (
            f"The mean {significance.axis_label(self.metric)} over {over}, with the best pipeline "
            f"first. {SIZE_DEFINITION}"
        )
        if self.smallest:
            caption += f" The pipeline tagged smallest is the smallest {self.tolerance_phrase}."
        if not self.tests:
            return caption
        caption += " Each pipeline is compared with its own learner on all the data"
        caption += ", and on as many random rows." if "random" in self.tests else "."
        if "random_soft" in self.tests:
            caption += " Soft-labelled random rows get their labels from the same teacher."
        cases = "data sets" if len(self.datasets) > 1 else "folds"
        caption += f" W/T/L counts the {cases} won, tied and lost."
        verdicts = {control: set(tests["verdict"]) for control, tests in self.tests.items()}
        if set().union(*verdicts.values()) & {BETTER, WORSE, CLOSE}:
            caption += (
                " † marks a difference that is significant at the 5 % level after Holm's "
                "correction."
            )
        untested = [
            CONTROL_TITLES[control]
            for control, found in verdicts.items()
            if found & {UNTESTED, significance.TOO_FEW_SETS}
        ]
        if untested:
            subject = f"{over} are" if len(self.datasets) > 1 else "the finished folds are"
            caption += (
                f" There is no verdict against {' or '.join(untested)}: {subject} too "
                "few for a test, so even a large difference is not marked as significant."
            )
        return caption


def _gap_columns(control_title: str, tests: pd.DataFrame, score_format: str) -> list[TableColumn]:
    """Return the differences from a control, and their tally. CSV gets the verdicts in words."""
    title = f"vs {control_title}"
    marks = ("†" if verdict in (BETTER, WORSE) else "" for verdict in tests["verdict"])
    gaps = number_column(title, tests["difference"], f"+z{score_format}").with_notes(marks)
    tally = tally_column("W/T/L", tests, title)
    data = tally.frame().assign(**{f"verdict {title}": tests["verdict"].to_numpy()})
    return [gaps, replace(tally, data=data)]


def _share_phrase(percent: float) -> str:
    """Return "all", or a phrase such as "12.5 % of the", to stand before a noun."""
    return "all" if round(percent, TIE_DIGITS) == 100 else f"{percent:.3g} % of the"
