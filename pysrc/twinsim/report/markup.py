"""Markdown, formulas and source code as HTML in which users' text stays text."""

import html
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer, SLexer, TextLexer

from twinsim.config import label_math
from twinsim.figures.labels import DIFFERS
from twinsim.figures.words import one_line
from twinsim.report import differing
from twinsim.report.plain_math import typed_formula

DIFFERS_MARK = f'<sup class=differs title="differs in the cross-check">{differing.MARK}</sup>'
_LONG_NAME = re.compile(r"\w{15,}")
_LEXERS = {"py": PythonLexer, "r": SLexer}
_FORBIDDEN_IN_FORMULAS = ("href", "style", "class", "id", "src")  # attributes


def markdown(text: str) -> Markup:
    """Return Markdown with formulas as HTML."""
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h4"  # It must rank below the page's own headings.
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def inline(text: str) -> Markup:
    """Return Markdown as HTML with no paragraph around it."""
    return Markup(_MARKDOWN.renderInline(text))


@lru_cache(maxsize=4096)
def plain(text: str) -> Markup:
    """Return plain text, which may hold the formulas of labels, as HTML."""
    return Markup(label_math.converted(text, _breakable, _mathml))


def command(text: str) -> Markup:
    """Return a command as HTML, in which no line ends within an option's name."""
    return Markup(re.sub(r"--[a-z]+", r"<span class=whole>\g<0></span>", str(plain(text))))


def with_code(text: str) -> Markup:
    """Return plain text as HTML, in which each `name` is set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", html.escape(text)))


def source(text: str, file_name: str) -> Markup:
    """Return a file's text as HTML, coloured if it is Python or R."""
    lexer = _LEXERS.get(file_name.rpartition(".")[2].lower(), TextLexer)
    return Markup(highlight(text, lexer(), HtmlFormatter(nowrap=True)))


def alt_text(caption: str) -> str:
    """Return Markdown as plain text, for a reader who cannot see the picture."""
    pieces = []
    for block in _MARKDOWN.parse(caption):
        for token in block.children or [block]:
            pieces.append(typed_formula(token.content) if "math" in token.type else token.content)
            if token.type.endswith("break"):
                pieces.append(" ")
        pieces.append(" ")
    return one_line("".join(pieces))


def _breakable(text: str) -> str:
    """Let a long name from the code break at its underscores, or it would widen its column."""
    return _LONG_NAME.sub(lambda word: word[0].replace("_", "_<wbr>"), html.escape(text))


def _mathml(latex: str, is_displayed: bool = False) -> str:
    try:
        math = convert_to_element(latex, display="block" if is_displayed else "inline")
    except Exception:  # The converter has no common class for its errors.
        return f"<code>${html.escape(latex)}$</code>"
    del math.attrib["xmlns"]
    for node in math.iter():
        node.text = _styled(html.unescape(node.text or ""), node.get("mathvariant", "normal"))
        if (node.tag, node.text) == ("mi", "~"):  # This is \sim, which comes out as a letter.
            node.tag, node.text = "mo", "∼"
        for attribute in _FORBIDDEN_IN_FORMULAS:
            node.attrib.pop(attribute, None)
    # The converter's own serializer would let \text{<script>} through as a tag.
    return tostring(math, encoding="unicode", short_empty_elements=False)


def _styled(text: str, variant: str) -> str:
    """Return the character for a bold or blackboard letter, as browsers ignore `mathvariant`."""
    if variant != "normal" and len(text) == 1:
        # "LATIN CAPITAL LETTER R" becomes "CAPITAL R", and then "DOUBLE-STRUCK CAPITAL R".
        letter = unicodedata.name(text, "").split(" ", 1)[-1].replace("LETTER ", "")
        for prefix in ("MATHEMATICAL ", ""):
            with suppress(KeyError):
                return unicodedata.lookup(f"{prefix}{variant.upper()} {letter}")
    return text


def _render_text(renderer: Any, tokens: Sequence[Token], i: int, options: Any, env: Any) -> str:
    """Escape text, mark the methods that differ, and let no line end in the middle of "n = 5"."""
    text = escapeHtml(tokens[i].content).replace(DIFFERS, DIFFERS_MARK)
    return text.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")


def _markdown_parser() -> MarkdownIt:
    # With no raw HTML and no images, the page runs nothing of a user's and needs no network.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    parser.use(
        dollarmath_plugin,
        renderer=lambda latex, options: _mathml(latex, options["display_mode"]),
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
    )
    parser.add_render_rule("text", _render_text)
    return parser


_MARKDOWN = _markdown_parser()
