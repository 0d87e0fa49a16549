"""Tables as Markdown and LaTeX, in which users' names stay text."""

import re
from collections.abc import Callable

import pandas as pd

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


def one_line(text: object) -> str:
    """The text with a space for each run of blanks and control characters."""
    return _BLANKS.sub(" ", str(text))


def to_markdown(frame: pd.DataFrame, caption: str, formatted: bool = False) -> str:
    """A pipe table under its caption. The frame's index is left out.

    `formatted` says that all columns after the first hold numbers, already written as text.
    """
    rows, numeric = as_text(frame, _markdown_text, str, formatted)
    rule = ["--:" if right else ":--" for right in numeric]
    lines = [f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:])]
    return "\n".join([_markdown_text(caption), "", *lines, ""])


def to_latex(frame: pd.DataFrame, caption: str, formatted: bool = False) -> str:
    """A table for the booktabs package. The frame's index is left out."""
    rows, numeric = as_text(
        frame, _latex_text, lambda number: number.replace("-", "$-$"), formatted
    )
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    alignment = "".join("r" if right else "l" for right in numeric)
    lines = [
        *(r"\begin{table}", r"\centering", rf"\caption{{{_latex_text(caption)}}}\medskip"),
        *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
    ]
    return "\n".join(lines)


def _markdown_text(text: object) -> str:
    return _MARKDOWN_MARKUP.sub(r"\\\g<0>", one_line(text)).translate(_MARKDOWN_ENTITIES)


def _latex_text(text: object) -> str:
    return _LIGATURE.sub(r"\1{}", one_line(text).translate(_LATEX_TEXT))


def as_text(
    frame: pd.DataFrame,
    text: Callable[[object], str],
    number: Callable[[str], str],
    formatted: bool = False,
) -> tuple[list[tuple[str, ...]], list[bool]]:
    """The header and the rows as text, and which columns hold numbers."""
    columns, numeric = [], []
    for name, values in frame.items():
        numeric.append(pd.api.types.is_any_real_numeric_dtype(values))
        places = 2 if numeric[-1] and (values.dropna() % 1).any() else 0
        cells = (
            "" if pd.isna(v) else number(f"{v:z.{places}f}") if numeric[-1] else text(v)
            for v in values
        )
        columns.append([text(name), *cells])
    return list(zip(*columns, strict=True)), [
        is_number or (formatted and at > 0) for at, is_number in enumerate(numeric)
    ]
