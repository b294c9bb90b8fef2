"""A report: its HTML page, and the folder that holds the page and the figures."""

import html
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gramc.api.display import Table, lines_printable
from gramc.compiler.contract.diagnostics import GramcError
from gramc.reports.canvas import Plot
from gramc.reports.report_files import PAGE, save_report
from gramc.runtime.data import printable

FORMATS = ("svg", "png")

_TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="gramc-figures" content="{files}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #22272e; background: white;
        max-width: 960px; margin: 2.5em auto; padding: 0 1em; overflow-wrap: anywhere }}
h1 {{ margin-bottom: .2em }}
h2 {{ margin-top: 2em; padding-bottom: .2em; border-bottom: 1px solid #d8dde3 }}
a {{ color: #2166ac; margin-right: 1em; text-decoration: none }}
figure {{ margin: 1.6em 0 }}
figcaption, caption {{ color: #57606a; font-size: 14px; text-align: left }}
details {{ margin: .6em 0; overflow-x: auto }}
summary {{ cursor: pointer; color: #2166ac }}
details caption {{ display: none }}
table {{ border-collapse: collapse; font-size: 13px; white-space: nowrap }}
th, td {{ padding: .15em .7em; border-bottom: 1px solid #e8ebef }}
pre {{ background: #f3f5f8; padding: 1em; font-size: 13px; overflow-x: auto }}
</style>
<h1>{title}</h1>
<nav>{links}</nav>
{body}
</html>
"""


@dataclass(frozen=True)
class Listing:
    title: str
    text: str

    def _repr_html_(self) -> str:
        return f"<pre>{_escaped(self.text.expandtabs(4))}</pre>"


@dataclass(frozen=True)
class Section:
    """Its notes come first, then its figures by name, then what is folded away."""

    heading: str
    notes: Sequence[str]
    plots: Mapping[str, Plot]
    details: Sequence[Table | Listing] = ()


class Report:
    """It shows in a notebook. `figures` holds each `Plot`, by the name of its file."""

    def __init__(self, title: str, sections: Sequence[Section], notes: Sequence[str]) -> None:
        self.title = title
        self.notes = notes  # how many responses matched, and which did not
        self._sections = [s for s in sections if s.notes or s.plots or s.details]
        self.figures = {name: plot for s in sections for name, plot in s.plots.items()}

    def __repr__(self) -> str:
        return f"Report of {printable(self.title)}, with the figures {', '.join(self.figures)}"

    def _repr_html_(self) -> str:
        return "\n".join(self._body(self._images("svg")))

    def save(self, folder: str | os.PathLike[str], *, format: str = "svg") -> Path:
        """Write each figure and the page, in place of any earlier report. Gives the page's path."""
        if format not in FORMATS:
            raise GramcError(f"figures are saved as {' or '.join(FORMATS)}, not as `{format}`")
        folder, drawn = Path(folder), self._images("svg")
        images = drawn if format == "svg" else self._images(format)
        files = {f"{name}.{format}": image for name, image in images.items()}
        page = _TEMPLATE.format(
            files=" ".join(files),
            title=_escaped(self.title),
            links=" ".join(
                f'<a href="#part-{number}">{_escaped(section.heading)}</a>'
                for number, section in enumerate(self._sections)
            ),
            body="\n".join(self._body(drawn)),
        )
        save_report(folder, page.encode(), files)
        return folder / PAGE

    def _images(self, format: str) -> dict[str, bytes]:
        return {name: plot.image(format) for name, plot in self.figures.items()}

    def _body(self, images: Mapping[str, bytes]) -> Iterator[str]:
        for number, section in enumerate(self._sections):
            yield f'<h2 id="part-{number}">{_escaped(section.heading)}</h2>'
            for note in section.notes:
                yield f'<p style="white-space: pre-wrap">{_escaped(note)}</p>'
            yield from (plot.html(images[name]) for name, plot in section.plots.items())
            for part in section.details:
                inner = part._repr_html_()
                yield f"<details><summary>{_escaped(part.title)}</summary>{inner}</details>"


def _escaped(text: str) -> str:
    return html.escape(lines_printable(text))
