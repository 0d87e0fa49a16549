"""The base template and the style sheet that all HTML pages share."""

import html
import re

import jinja2

MAX_WORD_LENGTH = 14  # in a table, only a word of more characters may be broken across lines
_LONG_WORD = re.compile(rf"(\S{{{MAX_WORD_LENGTH + 1},}})")


def render_page(package: str, template: str, **values: object) -> str:
    """Return the page that one of a package's templates makes. It extends `base.html.jinja`."""
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(__name__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"prose": _prose, "breakable": _breakable}
    return templates.get_template(template).render(values)


def _prose(text: str) -> str:
    """Return the text with no line break between a number and its percent sign."""
    return re.sub(r"(?<=\d) %", "\N{NO-BREAK SPACE}%", text)


def _breakable(text: object) -> str:
    """Return the text of a table's cell as HTML, in which only very long words may be broken."""
    parts = map(html.escape, _LONG_WORD.split(str(text)))  # the long words are at odd positions
    return "".join(
        f'<span class="long">{part}</span>' if index % 2 else part
        for index, part in enumerate(parts)
    )
