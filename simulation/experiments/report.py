"""Flat rows of results as a table, CSV, or one self-contained HTML page with plots.

A column `x_ci` holds half the width of the 95% confidence interval of column `x`. Tables show it
as "x ± ci" and plots as error bars. Names from the data stay text in every form.
"""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

from ppmars.console import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = Mapping[str, Any]
"""Text, numbers, booleans or None. Rows need not all have the same columns."""

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#6a3d9a")
_MARKERS = "osD^vPX*"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
p { max-width: 48rem } code { background: #f3f3f3; padding: .2em .4em; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin: 1.5rem 0 .3rem }
figure { display: inline-block; margin: 0 1rem 0 0; max-width: 100%; vertical-align: top }
svg { max-width: 100%; height: auto } .wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; text-align: left; border-bottom: 1px solid #ddd;
         white-space: nowrap }
.number { text-align: right }
"""


@dataclass(frozen=True)
class Plot:
    """Column `y` against `x`, from the rows that have both: lines if `x` is a number, else bars."""

    title: str
    x: str
    y: str
    series: str | None = None
    """The column whose values each get a line or a colour of bar."""
    panel: str | None = None
    """The column whose values each get their own axes, side by side."""
    where: Row | None = None
    """Keeps only the rows with these values. A tuple stands for any of its entries."""
    log_x: bool = False
    log_y: bool = False


def table(rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """Headings and cells for people, as `console.print_table` takes them."""
    every = _columns(rows)
    columns = [c for c in every if not (c.endswith("_ci") and c.removesuffix("_ci") in every)]
    headings = [c if any(isinstance(r.get(c), str) for r in rows) else f">{c}" for c in columns]
    return headings, [[_cell(row.get(c), row.get(f"{c}_ci")) for c in columns] for row in rows]


def tables(rows: Sequence[Row], width: int) -> list[tuple[list[str], list[list[str]]]]:
    """`table`, cut into parts that fit a terminal.

    Every part repeats the columns before the first that has an interval: they name the row. With no
    interval, those are the columns up to the end of the first run of text.
    """
    headings, cells = table(rows)
    every = _columns(rows)
    measured = [n for n, h in enumerate(headings) if f"{h.removeprefix('>')}_ci" in every]
    numbers = [heading.startswith(">") for heading in headings]
    after_text = [n for n in range(1, len(numbers)) if numbers[n] and not numbers[n - 1]]
    names = list(range(min(measured or after_text, default=len(headings))))
    sizes = [max(map(len, column)) + 3 for column in zip(headings, *cells, strict=True)]
    parts = [list(names)]
    for column in range(len(names), len(headings)):
        if parts[-1] != names and sum(sizes[n] for n in [*parts[-1], column]) - 3 > width:
            parts.append(list(names))
        parts[-1].append(column)
    return [([headings[n] for n in p], [[row[n] for n in p] for row in cells]) for p in parts]


def as_csv(rows: Sequence[Row]) -> str:
    text, columns = io.StringIO(), _columns(rows)
    lines: list[Sequence[object]] = [
        columns,
        *([row.get(column) for column in columns] for row in rows),
    ]
    csv.writer(text, lineterminator="\n").writerows(map(_inert, line) for line in lines)
    return text.getvalue()


def as_html(
    title: str, rows: Sequence[Row], plots: Iterable[Plot] = (), about: str = "", command: str = ""
) -> str:
    """A page that runs no script and loads nothing."""
    headings, cells = table(rows)
    kinds = [' class="number"' if heading[:1] == ">" else "" for heading in headings]

    def line(tag: str, texts: Iterable[str]) -> str:
        pairs = zip(kinds, texts, strict=True)
        return "<tr>" + "".join(f"<{tag}{k}>{_text(t)}</{tag}>" for k, t in pairs) + "</tr>"

    figures = "".join(
        f"<figure><h2>{_text(plot.title)}</h2>{svg}</figure>"
        for plot in plots
        if (svg := as_svg(plot, rows))
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{_text(title)}</title><style>{_STYLE}</style></head>
<body><h1>{_text(title)}</h1><p>{_text(about)}</p>
{f"<p><code>{_text(command)}</code></p>" if command else ""}
{figures}
<h2>All results</h2><div class="wide"><table>
<thead>{line("th", (heading.removeprefix(">") for heading in headings))}</thead>
<tbody>{"".join(line("td", row) for row in cells)}</tbody>
</table></div></body></html>
"""


def as_svg(plot: Plot, rows: Sequence[Row]) -> str:
    """One `<svg>` element, or nothing if no row belongs in the plot."""
    import warnings

    import matplotlib
    from matplotlib.figure import Figure

    where = {c: v if isinstance(v, tuple) else (v,) for c, v in (plot.where or {}).items()}
    rows = [
        row
        for row in rows
        if None not in (row.get(plot.x), row.get(plot.y))
        and all(row.get(column) in allowed for column, allowed in where.items())
    ]
    if not rows:
        return ""
    panels, series = _split(rows, plot.panel), list(_split(rows, plot.series))
    text = io.StringIO()
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": plot.title, "text.parse_math": False}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser brings the fonts
        figure = Figure((2.2 + 3.2 * len(panels), 3.6), layout="constrained")
        (grid,) = figure.subplots(1, len(panels), squeeze=False)
        legend: dict[str, Any] = {}
        for axes, (name, panel) in zip(grid, panels.items(), strict=True):
            legend |= _draw(axes, plot, panel, series)
            axes.set_title(name and f"{plot.panel}: {name}", fontsize=10)
        if plot.series:
            figure.legend(legend.values(), legend, loc="outside right upper", frameon=False)
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=blank)
    return text.getvalue()[text.getvalue().index("<svg") :]


def _draw(axes: "Axes", plot: Plot, rows: list[Row], series: list[str]) -> dict[str, Any]:
    """Draw one panel, and return its entries for the legend."""
    bars = any(isinstance(row[plot.x], str) for row in rows)
    places = list(dict.fromkeys(row[plot.x] for row in rows))
    drawn: dict[str, Any] = {}
    for name, points in _split(rows, plot.series).items():
        index = series.index(name)
        colour = _COLOURS[index % len(_COLOURS)]
        points = points if bars else sorted(points, key=lambda row: row[plot.x])
        xs, ys = ([row[column] for row in points] for column in (plot.x, plot.y))
        errors = [row.get(f"{plot.y}_ci") or 0 for row in points]
        if bars:
            width = 0.8 / len(series)
            xs = [places.index(x) - 0.4 + width * (index + 0.5) for x in xs]
            drawn[name] = axes.barh(xs, ys, width, xerr=errors, color=colour)
        else:
            marker = _MARKERS[index % len(_MARKERS)]
            drawn[name] = axes.errorbar(xs, ys, errors, color=colour, marker=marker, markersize=4)
    across, along = (axes.yaxis, axes.xaxis) if bars else (axes.xaxis, axes.yaxis)
    if plot.log_x and not bars:
        axes.set_xscale("log")
    if plot.log_y:
        (axes.set_xscale if bars else axes.set_yscale)("log")
    along.set_major_formatter("{x:g}")
    across.set_ticks(range(len(places)) if bars else places, [_cell(x) for x in places])
    if len(places) > 12 and not bars:
        across.set_ticks(sorted(places)[:: len(places) // 6])
        across.set_major_formatter("{x:g}")
    across.set_inverted(bars)
    across.set_label_text("" if bars else plot.x)
    along.set_label_text(plot.y)
    along.grid(color="#e5e5e5")
    axes.minorticks_off()
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return drawn


def _split(rows: Iterable[Row], column: str | None) -> dict[str, list[Row]]:
    parts: dict[str, list[Row]] = {}
    for row in rows:
        parts.setdefault(_cell(row.get(column)) if column else "", []).append(row)
    return parts


def _columns(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _cell(value: object, margin: float | None = None) -> str:
    if not isinstance(value, float):
        return "" if value is None else printable(str(value))
    if margin is None and value.is_integer():
        return f"{value:,.0f}"
    digits = 3 if abs(value) < 10 else 1
    return f"{value:,.{digits}f}" + ("" if margin is None else f" ± {margin:,.{digits}f}")


def _text(text: str) -> str:
    return escape(printable(text))


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(cell, str):
        return cell
    return f"'{printable(cell)}" if cell.lstrip()[:1] in {*"=+-@"} else printable(cell)
