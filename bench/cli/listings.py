"""What `bench list` prints."""

import json
import textwrap
from collections.abc import Mapping
from typing import Any

from bench.cli.printing import print_grid, print_json
from bench.files import read_yaml
from bench.suite.catalogue import builtin_suites, catalogue, recipes


def everything(as_json: bool) -> None:
    def with_options(summary: str, options: Mapping[str, Any]) -> str:
        defaults = ", ".join(f"{name}: {json.dumps(value)}" for name, value in options.items())
        return f"{summary} {{{defaults}}}" if options else summary

    sections = {
        "suites": {name: read_yaml(path)["summary"] for name, path in builtin_suites().items()},
        "models": {name: model.summary for name, model in catalogue().models.items()},
        "parts": {
            f"{slot}: {name}": with_options(part.summary, part.options)
            for slot, parts in catalogue().slots.items()
            for name, part in parts.items()
        },
        "recipes": {name: fields["summary"] for name, fields in recipes().items()},
    }
    if as_json:
        return print_json(sections)
    for title, entries in sections.items():
        print(title.capitalize())
        print_grid(list(entries.items()), "ll", indent="  ")
    print("\nA model may also be any MMDetection config: a file, or an installed one such as rtmdet-tiny or yolox-s.")
    print("`bench list MODEL` gives the contract of each slot, for a module of your own.")


def slots(survey: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(survey)
    if not survey["slots"]:
        return print(f"{survey['model']} has no slots. Change it in a config file of your own.")
    print(
        f"The slots of {survey['model']}, for one image of {survey['input_size']} px. Fill one as SLOT: FILE.py:CLASS."
    )
    for name, slot in survey["slots"].items():
        print(f"\n{name}: {slot['part']}  (built in: {', '.join(slot['parts'])})")
        print(f"  __init__({', '.join(['self', *slot['given']])})")
        contract = f"forward({', '.join(['self', *slot['takes']])}) -> {slot['returns']}"
        print(textwrap.fill(contract, 118, initial_indent="  ", subsequent_indent="      "))
        for use in slot["uses"]:
            given = ", ".join(f"{field}={value}" for field, value in use["given"].items())
            takes = ", ".join(f"{field} {shape}" for field, shape in zip(slot["takes"], use["takes"], strict=True))
            print(f"    {given}{': ' * bool(given)}{takes} -> {use['returns']}".replace("'", ""))
