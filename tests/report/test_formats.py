import numpy as np
import pytest

from hybridsel.report.markup import to_latex, to_markdown
from hybridsel.report.tables import CaptionedTable, numbers, p_values, words

TABLE = CaptionedTable(
    "Gaps",
    "Gaps",
    [
        words("set", ["a", ""]),
        numbers("rows", [12, np.nan], ".0f"),
        numbers("gap", [-1.256, -0.001], "z.2f"),
    ],
)


def test_a_small_p_value_is_not_shown_as_zero_and_stays_whole_for_programs():
    table = CaptionedTable("", "", [p_values("any title", [0.0004, 0.0456, np.nan])])
    assert table.text_rows() == [["<0.001"], ["0.046"], [""]]
    assert table.frame()["any title"][0] == 0.0004


def test_markdown_aligns_and_rounds():
    assert to_markdown(TABLE).splitlines() == [
        *("Gaps", "", "| set | rows | gap |", "| :-- | --: | --: |"),
        *("| a | 12 | -1.26 |", "|  |  | 0.00 |"),
    ]


def test_latex_aligns_and_rounds():
    lines = to_latex(TABLE).splitlines()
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
    table = CaptionedTable("Names", name, [words(name, [name])])
    assert to_markdown(table).count(markdown) == 3
    assert to_latex(table).count(latex) == 3
