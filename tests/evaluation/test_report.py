import csv
from html.parser import HTMLParser

from simulation.experiments import report
from simulation.experiments.report import Plot

NAME = r"_</text><script>alert(1)</script>$\frac$ 微信"
ROWS = [
    {"method": NAME, "members": 10, "ndcg": 0.25, "ndcg_ci": 0.0125},
    {"method": NAME, "members": 30, "ndcg": 0.5, "ndcg_ci": None, "note": "x"},
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def test_a_table_joins_each_interval_to_its_mean():
    headings, cells = report.table(ROWS)
    assert headings == ["method", ">members", ">ndcg", "note"]
    assert [row[1:] for row in cells] == [["10", "0.250 ± 0.013", ""], ["30", "0.500", "x"]]


def test_a_wide_table_is_cut_and_keeps_its_row_names():
    rows = [{"method": "ridge", "a": 0.5, "a_ci": 0.1, "b": 0.5, "b_ci": 0.1}]
    assert report.tables(rows, 80) == [report.table(rows)]
    assert [headings for headings, _ in report.tables(rows, 30)] == [
        ["method", ">a"],
        ["method", ">b"],
    ]


def test_a_table_with_no_intervals_is_named_by_its_first_text():
    rows = [{"size": 4, "attack": "probe", "hits": 5, "verdict": "within"}]
    assert [headings for headings, _ in report.tables(rows, 25)] == [
        [">size", "attack", ">hits"],
        [">size", "attack", "verdict"],
    ]


def test_a_spreadsheet_runs_no_name():
    names = ["=1+1", "+1", "-1", "@a", " =1", "\t=1", "a,b"]
    text = report.as_csv([{"app": name, "gain": -0.5} for name in names])
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["app"][0] for row in rows] == [*"''''''a"]
    assert {row["gain"] for row in rows} == {"-0.5"}


def test_names_stay_text_on_a_page_that_loads_nothing():
    plots = [
        Plot(NAME, "members", "ndcg", "method", log_x=True),
        Plot("Bars", "method", "ndcg", panel="members", log_y=True),
        Plot("No such rows", "members", "ndcg", where={"members": (5, 6)}),
    ]
    page = Page(report.as_html(NAME, ROWS, plots, NAME, NAME))
    assert page.tags.count("svg") == 2
    assert "script" not in page.tags
    assert page.texts.count(NAME) == 10  # title, h1, about, command, h2, legend, 2 bars, 2 cells
    assert all(link.startswith("#") for link in page.links)
