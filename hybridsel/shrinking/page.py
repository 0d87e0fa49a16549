"""A verdict as one HTML page that can be sent to others."""

import base64

import pandas as pd

from hybridsel._core.pages import render_page
from hybridsel.data.dataset import Dataset
from hybridsel.evaluation.metrics import METRICS
from hybridsel.shrinking import column_sentences, sentences
from hybridsel.shrinking.verdict import Verdict


def as_page(
    verdict: Verdict, ranking: pd.DataFrame | None, dataset: Dataset, metric: str, picture: bytes
) -> str:
    """Return a page that needs no other file. `picture` is the PNG of the loss in `metric`."""
    return render_page(
        "hybridsel.shrinking",
        "verdict.html.jinja",
        verdict=verdict,
        sentences=sentences,
        columns=column_sentences,
        ranking=ranking,
        dataset=dataset.name,
        target=dataset.target,
        metric=METRICS[metric].title,
        picture=base64.b64encode(picture).decode(),
    )
