"""The parts of a report: tables, and groups of figures under one caption."""

from typing import NamedTuple

import pandas as pd

from hybridsel.report.canvas import Canvas


class Figures(NamedTuple):
    heading: str
    caption: str
    panels: list[Canvas]


class Table(NamedTuple):
    heading: str
    caption: str
    frame: pd.DataFrame

    @property
    def shown(self) -> pd.DataFrame:
        """The frame with its p-values as text, since two decimals are too few for them."""
        p_values = self.frame.filter(regex=r"^Holm p\b").select_dtypes("number")
        return self.frame.assign(
            **{str(name): p.map(_p_text, na_action="ignore") for name, p in p_values.items()}
        )


Exhibit = Figures | Table


def _p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
