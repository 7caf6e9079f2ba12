"""The HTML page. It holds its pictures, and has no script and no link to anywhere else."""

import base64
import html
import struct

from .canvas import DOTS_PER_INCH, Picture
from .report import Report
from .text import printable

# By this, `rondo plot` knows a page that it may replace.
OPENING = '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta name="generator" content="rondo plot">\n'

HEAD = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 82rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere; }
h1 { margin-bottom: 0; }
h2 { border-bottom: 1px solid #ddd; margin-top: 2.5rem; }
nav a { margin-right: 1.2rem; }
figure { margin: 1.5rem 0 2.5rem; }
figcaption { color: #555; font-size: 0.9rem; }
img { max-width: 100%; height: auto; }
ul { background: #fff8e1; border-left: 4px solid #f0b400; padding: 0.6rem 2rem; }
pre { background: #f6f6f6; padding: 1rem; overflow-x: auto; }
</style>
"""


def escaped(text: str) -> str:
    return html.escape(printable(text))


def figure(picture: Picture) -> str:
    # A CSS inch has 96 pixels. A PNG gives its width at byte 16.
    width = struct.unpack_from(">I", picture.png, 16)[0] * 96 // DOTS_PER_INCH
    source = "data:image/png;base64," + base64.b64encode(picture.png).decode()
    caption = escaped(picture.caption)
    return f'<figure><img width="{width}" alt="{caption}" src="{source}"><figcaption>{caption}</figcaption></figure>\n'


def page(report: Report) -> str:
    sections = {heading: "".join(map(figure, pictures)) for heading, pictures in report.sections.items() if pictures}
    if report.deck:
        sections["Deck"] = "<pre>" + "\n".join(map(escaped, report.deck.expandtabs().splitlines())) + "</pre>\n"
    anchors = {heading: heading.lower().replace(" ", "-") for heading in sections}
    notes = "".join(f"<li>{escaped(note)}</li>" for note in report.notes)
    return "".join(
        [
            OPENING + HEAD,
            f"<title>{escaped(report.title)}</title>\n</head>\n<body>\n",
            f"<h1>{escaped(report.title)}</h1>\n<p>{escaped(report.summary)}</p>\n",
            "<nav>" + "".join(f'<a href="#{anchors[heading]}">{heading}</a> ' for heading in sections) + "</nav>\n",
            f"<ul>{notes}</ul>\n" if notes else "",
            *(f'<h2 id="{anchors[heading]}">{heading}</h2>\n{body}' for heading, body in sections.items()),
            "</body>\n</html>\n",
        ]
    )
