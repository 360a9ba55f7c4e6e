"""Pages that need nothing but themselves. Users' text stays text."""

import base64
import json
from pathlib import Path
from typing import Any

import jinja2


def embedded(png: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"


def render(template: str, **values: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.get_template(template).render(embedded=embedded, as_json=json.dumps, **values) + "\n"
