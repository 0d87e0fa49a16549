"""Yu and Liu's fast correlation-based filter, as Weka does it."""

from hybridsel.reduction.filters.binned_filter import BinnedFilter, by_relevance
from hybridsel.reduction.filters.information import Information

_TIE = 1e-8  # a column whose redundancy is this close to its relevance is dropped


class FCBF(BinnedFilter):
    """Keep each column that is more related to the class than to any better column kept.

    Columns are visited in decreasing order of their symmetrical uncertainty with the class. Ties go
    to the earlier column. Takes O(rows * columns * (log(rows) + columns kept)) time at most.

    Args:
        categorical_features: A mask, or the positions, of the columns that hold category codes.
    """

    def _select(self, information: Information) -> list[int]:
        selected, others = [], by_relevance(information)
        while len(others):
            selected.append(int(others[0]))
            others = others[1:]
            redundancy = information.symmetrical_uncertainty(selected[-1], others)
            others = others[redundancy < information.relevance[others] - _TIE]
        return selected
