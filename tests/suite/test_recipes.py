from pathlib import Path

import pytest
import yaml

from bench.suite.catalogue import recipes
from bench.suite.rows import named_recipe


@pytest.mark.parametrize(
    ("name", "table_1"),
    [("efpnet-paper", (200, 8, 640, "adamw", 1e-4, 1e-4)), ("csce-paper", (300, 16, 640, "adamw", 1e-3, 1e-4))],
)
def test_a_papers_recipe_has_the_values_of_its_table_1(name, table_1):
    fields = ("epochs", "batch_size", "input_size", "optimiser", "learning_rate", "weight_decay")
    assert tuple(getattr(named_recipe(name), field) for field in fields) == table_1


def test_the_manual_gives_each_recipes_real_values():
    lines = (Path(__file__).parents[2] / "docs/training.md").read_text().partition("| Field |")[2].split("\n\n")[0]
    heading, _, *rows = ([cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines.splitlines())
    assert heading[:-1] == list(recipes())
    for fields, *cells, _ in rows:
        for name, cell in zip(recipes(), cells, strict=True):
            real = [getattr(named_recipe(name), field.strip(" `")) for field in fields.split(",")]
            written = [float(text) if "e-" in text else yaml.safe_load(text or "0") for text in cell.split(",")]
            assert written == real, (name, fields)
