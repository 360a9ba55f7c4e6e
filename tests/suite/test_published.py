"""The files of published figures, against the papers and the suites that cite them."""

import re

import pytest
from support import SHARED_DATA, write

from bench.errors import InputError
from bench.files import read_yaml
from bench.suite.catalogue import builtin_suites
from bench.suite.expand import load_suite
from bench.suite.published import Paper, builtin_papers

PAPERS = {name: Paper(**read_yaml(path)) for name, path in builtin_papers().items()}
MINE = """
title: our draft
recipe: {epochs: 200}
datasets: {mine: {title: Mine, images: 7}}
columns: {AP: {measure: ap}, Params: {measure: params}}
models: {Ours: {base: efpnet}}
tables: {1: {columns: [AP, Params], rows: {mine: {Ours: "%s"}}}}
"""


def test_the_built_in_suites_regenerate_every_row_of_every_table():
    cited = [
        (table.published.paper.title, table.published.number, row.dataset.title, row.name)
        for name in builtin_suites()
        for table in load_suite(name).tables
        if table.published
        for row in table.published.rows
    ]
    printed = [
        (paper.title, number, paper.datasets[dataset].title, name)
        for paper in PAPERS.values()
        for number, table in paper.tables.items()
        for dataset, rows in table.rows.items()
        for name in rows
    ]
    assert sorted(cited) == sorted(printed) and len(printed) == 47 + 23


@pytest.mark.parametrize(("name", "text"), [("efpnet", "efpnet.txt"), ("csce", "csce-agff.txt")])
def test_each_row_is_printed_in_its_paper(name, text):
    path = SHARED_DATA.parent / "papers" / text
    if not path.exists():
        pytest.skip("the paper's text is not here")
    lines = [" ".join(re.findall(r"(?<![\w+.])\d[\d,.]*", line)) for line in path.read_text().splitlines()]
    for number, table in PAPERS[name].tables.items():
        for rows in table.rows.values():
            # The CSCE paper's Table 4 has a line for each metric, not for each model.
            for figures in zip(*rows.values(), strict=True) if (name, number) == ("csce", "4") else rows.values():
                assert any(" ".join(figures) in line for line in lines), (number, figures)


def test_a_row_is_matched_by_its_model_and_never_by_its_name(tmp_path):
    write(tmp_path / "draft.yaml", MINE % "41.50 1,234")
    models = "[{name: efpnet, base: efpnet, upsample: nearest}, {name: other, base: efpnet}]"
    text = f"data: x\ntables: {{t: {{models: {models}, published: {{paper: draft.yaml, table: 1}}}}}}"
    changed, same = load_suite(write(tmp_path / "s.yaml", text)).tables[0].published.rows
    assert changed is None and [printed for printed, _ in same.figures.values()] == ["41.50", "1,234"]


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("gflops, unit: MiB", "`unit` is for parameters"),
        ("gmacs, size: 1333x750", "multiple of 32"),
        ("map", "pattern"),
    ],
)
def test_a_definition_that_cannot_be_followed_is_refused(definition, message, tmp_path):
    write(tmp_path / "draft.yaml", (MINE % "1 2").replace("measure: params", f"measure: {definition}"))
    text = "data: x\ntables: {t: {models: [efpnet], published: {paper: draft.yaml, table: 1}}}"
    with pytest.raises(InputError, match=message):
        load_suite(write(tmp_path / "s.yaml", text))


@pytest.mark.parametrize("figures", ["41.5", "41,5 1234", "41.5% 1234", "41.5, 1234"])
def test_figures_that_could_be_misread_are_refused(figures, tmp_path):
    write(tmp_path / "draft.yaml", MINE % figures)
    text = "data: x\ntables: {t: {models: [efpnet], published: {paper: draft.yaml, table: 1}}}"
    with pytest.raises(InputError, match=r"draft.yaml: tables.1.rows.mine.Ours: needs 2 numbers"):
        load_suite(write(tmp_path / "s.yaml", text))
