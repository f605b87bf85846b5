"""Markdown, formulas and source code as HTML in which users' text stays text."""

import html
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from latex2mathml.symbols_parser import convert_symbol
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer, SLexer, TextLexer

from twinsim.config import label_math

_LONG_NAME = re.compile(r"\w{15,}")
_LEXERS = {"py": PythonLexer, "r": SLexer}
_ACCENT = re.compile(r"\\((wide)?(hat|tilde)|bar|overline|d?dot|vec)")  # typed by name
_ACTIVE = ("href", "style", "class", "id", "src")  # attributes that a formula may not set


def _mathml(latex: str, options: dict[str, Any]) -> str:
    try:
        math = convert_to_element(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # the converter has no common class for its errors
        return f"<code>${html.escape(latex)}$</code>"
    # The converter's own serializer would let \text{<script>} through as a tag.
    del math.attrib["xmlns"]
    for node in math.iter():
        node.text = _styled(html.unescape(node.text or ""), node.get("mathvariant", "normal"))
        if (node.tag, node.text) == ("mi", "~"):  # \sim, which the converter sets as a letter
            node.tag, node.text = "mo", "∼"
        node.attrib = {name: value for name, value in node.items() if name not in _ACTIVE}
    return tostring(math, encoding="unicode", short_empty_elements=False)


def _styled(text: str, variant: str) -> str:
    """Browsers ignore `mathvariant`, so bold and blackboard letters need their own characters."""
    if variant != "normal" and len(text) == 1:
        letter = unicodedata.name(text, "").split(" ", 1)[-1].replace("LETTER ", "")
        for prefix in ("MATHEMATICAL ", ""):
            with suppress(KeyError):
                return unicodedata.lookup(f"{prefix}{variant.upper()} {letter}")
    return text


# No raw HTML and no images: the page runs nothing of a user's, and asks the network for nothing.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
_MARKDOWN.use(
    dollarmath_plugin,
    renderer=_mathml,
    allow_labels=False,
    allow_space=False,
    allow_digits=False,
    double_inline=True,
)
# No line ends in the middle of "n = 5".
_MARKDOWN.add_render_rule(
    "text", lambda _, tokens, i, *__: escapeHtml(tokens[i].content).replace(" = ", "\xa0=\xa0")
)


def markdown(text: str) -> Markup:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h4"  # below the page's own headings
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def inline(text: str) -> Markup:
    """Markdown with no paragraph around it."""
    return Markup(_MARKDOWN.renderInline(text))


@lru_cache(maxsize=4096)
def name(text: str) -> Markup:
    """Plain text, which may hold the formulas of labels."""
    return Markup(
        label_math.converted(
            text, _breakable, lambda latex: _mathml(latex, {"display_mode": False})
        )
    )


def _breakable(text: str) -> str:
    """A long name from the code may be broken at its underscores, or it would widen its column."""
    return _LONG_NAME.sub(lambda word: word[0].replace("_", "_<wbr>"), html.escape(text))


def command(text: str) -> Markup:
    """A command, in which no line ends within an option's name."""
    return Markup(re.sub(r"--[a-z]+", r"<span class=whole>\g<0></span>", str(name(text))))


def quoting(text: str) -> Markup:
    """Plain text in which a `name` is set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", html.escape(text)))


def typed(text: str) -> str:
    """Plain text, with the formulas of labels as one would type them: σ_2."""
    return label_math.converted(text, str, _typed)


def _typed(latex: str) -> str:
    def symbol(command: re.Match[str]) -> str:
        point = convert_symbol(command[0])
        return chr(int(point, 16)) if point and not _ACCENT.fullmatch(command[0]) else command[0]

    return re.sub(r"\\([A-Za-z]+|\|)", symbol, re.sub(r"\\[ ,;:!]", " ", latex))


def spoken(text: str) -> str:
    """Markdown as plain text, for a picture's alternative text."""
    words = []
    for block in _MARKDOWN.parse(text):
        for token in block.children or [block]:
            words.append(_typed(token.content) if "math" in token.type else token.content)
            words.append(" " * token.type.endswith("break"))
        words.append(" ")
    return " ".join("".join(words).split())


def source(text: str, file: str) -> Markup:
    lexer = _LEXERS.get(file.rpartition(".")[2].lower(), TextLexer)
    return Markup(highlight(text, lexer(), HtmlFormatter(nowrap=True)))
