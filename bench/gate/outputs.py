"""The result of a check, for people and for CI systems."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from bench.gate.judge import Check, number
from bench.report.formats import Sheet


def check_sheet(suite: str, checks: Sequence[Check], source: str) -> Sheet:
    """The failures first."""
    failed = sum(not check.passed for check in checks)
    outcome = f"{failed} of {len(checks)} checks failed" if failed else f"all {len(checks)} checks passed"
    lines = [
        [
            "ok" if c.passed else "FAIL",
            c.table,
            c.row,
            c.figure,
            number(c.figure, c.baseline),
            number(c.figure, c.value),
            c.allowed,
            c.remark,
        ]
        for c in sorted(checks, key=lambda check: check.passed)
    ]
    return Sheet(
        label=f"{suite}-check",
        title=f"{suite}: {outcome}",
        headings=["", "Table", "Row", "Figure", "Baseline", "Now", "Allowed", ""],
        alignment="llllrrll",
        groups=[lines],
        bold=frozenset((line, 0) for line in range(failed)),
        notes=[
            f"The figures are from {source}.",
            *["If the changes are meant, run it again with --update."] * bool(failed),
        ],
        records=[vars(check) for check in checks],
    )


def as_junit(suite: str, checks: Sequence[Check]) -> str:
    counts = {"tests": str(len(checks)), "failures": str(sum(not check.passed for check in checks)), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    cases = ElementTree.SubElement(root, "testsuite", counts, name=f"bench check {suite}")
    for check in checks:
        case = ElementTree.SubElement(
            cases, "testcase", classname=f"{suite}.{check.table}", name=f"{check.row}: {check.figure}"
        )
        if not check.passed:
            before, now = (number(check.figure, value) for value in (check.baseline, check.value))
            ElementTree.SubElement(
                case, "failure", message=check.remark
            ).text = f"{before} -> {now} {check.allowed}".strip()
    ElementTree.indent(root)
    # XML has no way to write most control characters.
    return re.sub("[\0-\x08\x0b-\x1f]", "?", ElementTree.tostring(root, "unicode", xml_declaration=True)) + "\n"
