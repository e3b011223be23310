"""One self-contained HTML page. Every piece of text passes through `escape`."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 76rem; margin: 2rem auto;
  padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dae1; }
img { display: block; max-width: 100%; margin: 1rem 0; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px; }
th, td { padding: .25rem .7rem; text-align: left; border-bottom: 1px solid #e6e9ee; }
th { background: #f3f5f8; }
"""


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    images: Sequence[tuple[str, bytes]]  # a description and a PNG
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def render_page(title: str, introduction: str, sections: Sequence[Section]) -> bytes:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f"<h1>{escape(title)}</h1><p>{escape(introduction)}</p>",
    ]
    for section in sections:
        parts.append(f"<h2>{escape(section.title)}</h2><p>{escape(section.text)}</p>")
        for description, png in section.images:
            data = base64.b64encode(png).decode()
            parts.append(f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">')
        parts.append(f'<div class="scroll">{html_table(section.header, section.rows)}</div>')
    return "\n".join([*parts, "</html>\n"]).encode(errors="backslashreplace")


def html_table(header: Sequence[str], rows: Sequence[Sequence[str]], caption: str = "") -> str:
    lines = [_row("th", header), *(_row("td", row) for row in rows)]
    above = [f"<caption>{escape(caption)}</caption>"] * bool(caption)
    return "\n".join(["<table>", *above, *lines, "</table>"])


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"
