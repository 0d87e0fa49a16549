import numpy as np
import pandas as pd
import pytest

from hybridsel.report.markup import to_latex, to_markdown

TABLE = pd.DataFrame({"set": ["a", None], "rows": [12.0, np.nan], "gap": [-1.256, -0.001]})


def test_markdown_aligns_and_rounds():
    assert to_markdown(TABLE, "Gaps").splitlines() == [
        *("Gaps", "", "| set | rows | gap |", "| :-- | --: | --: |"),
        *("| a | 12 | -1.26 |", "|  |  | 0.00 |"),
    ]


def test_latex_aligns_and_rounds():
    lines = to_latex(TABLE, "Gaps").splitlines()
    assert lines[3:10] == [
        *(r"\begin{tabular}{lrr}", r"\toprule", r"set & rows & gap \\", r"\midrule"),
        *(r"a & 12 & $-$1.26 \\", r" &  & 0.00 \\", r"\bottomrule"),
    ]


@pytest.mark.parametrize(
    ("name", "markdown", "latex"),
    [
        ("<script>", "&lt;script&gt;", r"\textless{}script\textgreater{}"),
        ("a_b%", "a_b%", r"a\_b\%"),
        ("_a_", r"\_a\_", r"\_a\_"),
        ("$x$", r"\$x\$", r"\$x\$"),
        ("a|b\n\nc&d", r"a\|b c&amp;d", r"a\textbar{}b c\&d"),
        (r"\input{x}", r"\\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1](a--b)", r"\[1\](a--b)", "{[}1{]}(a-{}-b)"),
    ],
)
def test_names_stay_text_in_cells_headers_and_captions(name, markdown, latex):
    table = pd.DataFrame({name: [name]})
    assert to_markdown(table, name).count(markdown) == 3
    assert to_latex(table, name).count(latex) == 3
