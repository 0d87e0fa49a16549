"""Tables as files of CSV, Markdown and LaTeX, in which users' names stay text."""

import re
from pathlib import Path

from hybridsel._core.files import write_csv, write_whole
from hybridsel.report.tables import CaptionedTable

SUFFIXES = {"latex": ".tex", "markdown": ".md", "csv": ".csv"}
# Punctuation that some dialect reads as markup. An underscore inside a word never is.
_MARKDOWN_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_MARKDOWN_ENTITIES = str.maketrans({"<": "&lt;", ">": "&gt;", "&": "&amp;"})
_LATEX_TEXT = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After the end of a row, a bare [ or * would be read as an argument of \\.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
)
_LIGATURE = re.compile(r"([-',])(?=\1)")
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")


def one_line(text: str) -> str:
    """The text with a space for each run of blanks and control characters."""
    return _BLANKS.sub(" ", text)


def write_table(table: CaptionedTable, folder: Path, name: str, form: str) -> Path:
    path = folder / (name + SUFFIXES[form])
    if form == "csv":
        write_csv(path, table.frame())
    else:
        write_whole(path, to_latex(table) if form == "latex" else to_markdown(table))
    return path


def to_markdown(table: CaptionedTable) -> str:
    """A pipe table under its caption."""
    header = [_markdown_text(column.title) for column in table.columns]
    rule = ["--:" if column.is_numeric else ":--" for column in table.columns]
    body = [list(map(_markdown_text, row)) for row in table.text_rows()]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    return "\n".join([_markdown_text(table.caption), "", *lines, ""])


def to_latex(table: CaptionedTable) -> str:
    """A table for the booktabs package."""
    rows = [[column.title for column in table.columns], *table.text_rows()]
    header, *body = (" & ".join(map(_latex_text, row)) + r" \\" for row in rows)
    body = [re.sub(r"(?<=& )-(?=\d)", "$-$", line) for line in body]
    alignment = "".join("r" if column.is_numeric else "l" for column in table.columns)
    lines = [
        *(r"\begin{table}", r"\centering", rf"\caption{{{_latex_text(table.caption)}}}\medskip"),
        *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
    ]
    return "\n".join(lines)


def _markdown_text(text: str) -> str:
    return _MARKDOWN_MARKUP.sub(r"\\\g<0>", one_line(text)).translate(_MARKDOWN_ENTITIES)


def _latex_text(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", one_line(text).translate(_LATEX_TEXT))
