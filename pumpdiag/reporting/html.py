"""A report as one page that needs no other file, no network and no scripts."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from pumpdiag.core.hashing import library_versions
from pumpdiag.reporting.figures import Picture
from pumpdiag.reporting.tables import Table

MOST_ROWS = 100


@dataclass(frozen=True)
class Chapter:
    """What the page shows of one report."""

    folder: str  # of its files, from the page's own: empty, or ending in a slash
    title: str
    answer: list[str]
    findings: list[str]
    failures: list[str]
    tables: list[Table]
    pictures: list[Picture]
    files: list[str]


def page(chapters: Sequence[Chapter]) -> str:
    """The first chapter is the report, and the others are its parts."""
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    template = environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return template.render(chapters=chapters, most_rows=MOST_ROWS, version=library_versions()["pumpdiag"])
