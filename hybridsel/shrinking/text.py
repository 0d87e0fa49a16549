"""A verdict as the text that the command prints."""

import textwrap
from collections.abc import Iterator

from hybridsel._core.phrases import printable
from hybridsel.shrinking import column_sentences, sentences
from hybridsel.shrinking.verdict import Verdict

_WIDTH = 100


def as_text(verdict: Verdict) -> str:
    """Return any warnings, the answer in three sentences, and then the evidence."""
    paragraphs = [
        [_wrapped(caution, "Warning: ") for caution in sentences.cautions(verdict)],
        [
            _wrapped(sentences.size(verdict)),
            _wrapped(sentences.conclusion(verdict)),
            _wrapped(sentences.next_step(verdict)),
            *map(_wrapped, column_sentences.remarks(verdict)),
        ],
        [_wrapped(text, f"  {title:<7}  ") for title, text in sentences.contents(verdict).items()],
        [_wrapped(sentences.method_of_test(verdict)), *_aligned(sentences.metric_table(verdict))],
    ]
    if alternatives := sentences.alternatives_table(verdict):
        heading = (
            "Other sizes that are expected to pass (estimated from the search, and not confirmed):"
        )
        paragraphs.append([heading, *_aligned(alternatives)])
    if gain := sentences.more_rows(verdict):
        paragraphs.append([_wrapped(gain)])
    if uses := [_wrapped(use, "  - ") for use in sentences.unfit_uses(verdict)]:
        paragraphs.append(["The file is not suitable for:", *uses])
    return printable("\n\n".join("\n".join(lines) for lines in paragraphs if lines))


def _wrapped(text: str, start: str = "") -> str:
    """Return the text in lines after `start`. A percent sign stays with its number."""
    wrapper = textwrap.TextWrapper(_WIDTH, start, " " * len(start), break_on_hyphens=False)
    return wrapper.fill(text.replace(" %", "\N{NO-BREAK SPACE}%")).replace(
        "\N{NO-BREAK SPACE}%", " %"
    )


def _aligned(table: sentences.Table) -> Iterator[str]:
    """Yield the table's lines, with its first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for title, *cells in table:
        numbers = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        yield "  ".join(["", title.ljust(widths[0]), *numbers]).rstrip()
