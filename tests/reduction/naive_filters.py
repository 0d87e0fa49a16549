"""The filters from their definitions, in plain NumPy."""

import itertools
import math

import numpy as np


def entropy(*columns):
    shares = np.unique(np.column_stack(columns), axis=0, return_counts=True)[1] / len(columns[0])
    return -(shares * np.log2(shares)).sum()


def mutual(a, b):
    return entropy(a) + entropy(b) - entropy(a, b)


def uncertainty(a, b):
    total = entropy(a) + entropy(b)
    return round(2 * mutual(a, b) / total, 10) if total else 0.0


def mdl_cuts(values, y):
    levels = np.unique(values)
    candidates = (levels[:-1] + levels[1:]) / 2
    if not len(candidates):
        return []
    left = values <= candidates[:, None]
    classes = y[:, None] == np.unique(y)
    counts = np.stack([left.astype(int) @ classes, (~left).astype(int) @ classes], axis=1)
    sizes = counts.sum(axis=2, keepdims=True)
    spreads = -(counts / sizes * np.log2(np.maximum(counts, 1) / sizes)).sum(axis=2)
    weighted = (spreads * sizes[..., 0]).sum(axis=1) / len(y)
    best = weighted.round(11).argmin()
    kinds = classes.shape[1]
    delta = kinds * entropy(y) - (counts[best] > 0).sum(axis=1) @ spreads[best]
    price = math.log2(len(candidates)) + math.log2(3**kinds - 2) - delta
    if entropy(y) - weighted[best] <= max(price / len(y), 1e-12):
        return []
    low, high = (mdl_cuts(values[side], y[side]) for side in (left[best], ~left[best]))
    return [*low, candidates[best], *high]


class Filters:
    def __init__(self, X, y, categorical):
        self.X, self.y, self.categorical, self.columns = X, y, categorical, range(X.shape[1])
        self.cuts = [None if categorical[j] else mdl_cuts(X[:, j], y) for j in self.columns]
        self.bins = [
            values if cuts is None else np.searchsorted(cuts, values)
            for values, cuts in zip(X.T, self.cuts, strict=True)
        ]
        self.relevance = np.array([uncertainty(column, y) for column in self.bins])
        self.pairs = np.array([[uncertainty(a, b) for a in self.bins] for b in self.bins])
        self.overlap = np.where(self.pairs < 1e-6, 1, self.pairs)
        self.ranked = np.argsort(-self.relevance, kind="stable")

    def merit(self, subset):
        overlap = sum(self.overlap[pair] for pair in itertools.combinations(subset, 2))
        return round(self.relevance[subset].sum() / math.sqrt(len(subset) + 2 * overlap or 1), 9)

    def consistency(self, subset):
        rows = np.column_stack([self.y * 0, *(self.bins[j] for j in subset)])
        groups = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
        votes = np.zeros((groups.max() + 1, self.y.max() + 1))
        np.add.at(votes, (groups, self.y), 1)
        return votes.max(axis=1).sum() / len(self.y)

    def best_first(self, score):
        best, record, stale = [], score([]), 0
        waiting = [(record, best)]
        while waiting and stale < 5:
            subset, stale = waiting.pop(0)[1], stale + 1
            for extended in ([*subset, j] for j in self.columns if j not in subset):
                value = score(extended)
                waiting.insert(sum(other >= value for other, _ in waiting), (value, extended))
                del waiting[5:]
                if value - record > 1e-5:
                    best, record, stale = extended, value, 0
        return best

    def cfs(self):
        kept = self.best_first(self.merit)
        for j in self.ranked:
            if j not in kept and (self.overlap[j, kept] <= self.relevance[j]).all():
                kept.append(j)
        return kept

    def fcbf(self):
        kept = []
        for j in self.ranked:
            if not (self.pairs[j, kept] >= self.relevance[j] - 1e-8).any():
                kept.append(j)
        return kept

    def mrmr(self, count):
        def score(j):
            overlap = sum(mutual(self.bins[j], self.bins[i]) for i in kept) / max(1, len(kept))
            gain = round(mutual(self.bins[j], self.y) - overlap, 10)
            return np.ptp(self.bins[j]) > 0, np.ptp(self.X[:, j]) > 0, gain

        kept = []
        while len(kept) < count:
            kept.append(max((j for j in self.columns if j not in kept), key=score))
        return kept

    def label_changes(self, j):
        runs = [self.y[self.X[:, j] == value] for value in np.unique(self.X[:, j])]
        inside = sum(min(len(run) - 1, 2 * (len(run) - np.bincount(run).max())) for run in runs)
        steps = itertools.pairwise(runs)
        return inside + sum(self.categorical[j] or len({*a, *b}) > 1 for a, b in steps)

    def birs(self, ranking, score):
        faults = self.label_changes if ranking == "soap" else lambda j: -self.consistency([j])
        score = self.merit if score == "cfs" else self.consistency
        first, *rest = sorted(self.columns, key=lambda j: (faults(j), np.ptp(self.X[:, j]) == 0))
        kept = [first]
        for j in rest:
            if score([*kept, j]) - score(kept) > 1e-5:
                kept.append(j)
        return kept
