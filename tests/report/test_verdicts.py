"""Verdicts, effects and the material for a paper, from the records of simulated runs."""

import csv
import json
import math
import os
import re
import shutil
import subprocess

import pytest
from records import write_results
from support import bench, write

import bench as api
from bench.errors import InputError
from bench.report.charts import pareto_front
from bench.report.curves import time_curves
from bench.report.write import write_report, write_tables
from bench.store.lock import lock_path
from bench.store.records import Store

NAMES = ["a_b & <i>50%</i>", "=1+1", r"[x] $\frac{ | ~^# é ł ő α Δ 无人机 !` </script>"]  # noqa: RUF001
GAINS = {NAMES[0]: 1, NAMES[1]: -1, NAMES[2]: 0}
SUITE = {
    "data": {"name": "absent"},
    "recipe": {"epochs": 8},
    "models": [
        "rtdetr-nano",
        *(
            {"name": name, "base": base}
            for name, base in zip(NAMES, ["yolov8n", "yolo11n", "efpnet-nano"], strict=True)
        ),
    ],
    "ablation": {"base": "rtdetr-r18", "factors": {"A&": {"attention": "hcm"}, "B": {"upsample": "dysample"}}},
}


def simulated(folder, seeds=3, **fields):
    path = write(folder / "s.yaml", json.dumps(SUITE | fields))
    return write_results(Store(folder), path, lambda name: GAINS.get(name, 0.8 * ("A&" in name)), seeds)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    simulated(folder := tmp_path_factory.mktemp("verdicts"))
    write_report(Store(folder), "s")
    return folder


def read(folder, name):
    return list(csv.DictReader((folder / "reports/s" / f"{name}.csv").read_text().splitlines()))


def test_rows_get_their_verdicts_and_only_a_supported_win_is_bold(folder):
    rows = read(folder, "comparison")
    assert [row["verdict"] for row in rows] == ["", "better", "worse", "inconclusive"]
    for row in rows[1:]:
        assert float(row["ap50_diff"]) == pytest.approx(float(row["ap50"]) - float(rows[0]["ap50"]), abs=1e-5)
        assert float(row["ap50_low"]) < float(row["ap50_diff"]) < float(row["ap50_high"])
    assert float(rows[3]["ap50_low"]) < 0 < float(rows[3]["ap50_high"]) and rows[2]["model"] == "'=1+1"
    for suffix, mark in (("tex", r"\textbf"), ("md", "| **")):
        (line,) = [
            line for line in (folder / f"reports/s/comparison.{suffix}").read_text().splitlines() if mark in line
        ]
        assert "50" in line and "better" in line


def test_an_ablation_has_its_main_effects_and_interactions(folder):
    effects, cells = read(folder, "effects/ablation"), [float(row["ap50"]) for row in read(folder, "ablation")]
    assert [(e["effect"], e["ap50_verdict"]) for e in effects] == [
        ("A&", "better"),
        ("B", "inconclusive"),
        ("A& x B", ""),
    ]
    assert float(effects[0]["ap50_diff"]) == pytest.approx((cells[1] + cells[3] - cells[0] - cells[2]) / 2, abs=1e-5)
    assert float(effects[2]["ap50_diff"]) == pytest.approx((cells[0] + cells[3] - cells[1] - cells[2]) / 2, abs=1e-5)
    assert effects[2]["ap50_low"] and not effects[0]["assumption"]


def test_one_seed_gives_differences_but_no_pairwise_verdict(tmp_path):
    simulated(tmp_path, seeds=1)
    report = write_tables(Store(tmp_path), "s")
    for row in read(tmp_path, "comparison")[1:]:
        assert row["ap50_diff"] and (row["verdict"], row["ap50_low"], row["no_verdict"]) == ("", "", "one seed")
    assert not report.measured["comparison"].bold
    assert [(e["assumption"], bool(e["ap50_low"])) for e in read(tmp_path, "effects/ablation")][1:] == [
        ("no interactions", True),
        ("no interactions", False),
    ]
    assert "no verdict: one seed" in api.compare("s", NAMES[0], "rtdetr-nano", out=tmp_path)["sentence"]


def test_a_failed_seed_is_shown_and_its_survivors_win_nothing(tmp_path):
    lock, store = simulated(tmp_path), Store(tmp_path)
    failed, pending = (lock.rows[index].runs[2].score for index in (1, 2))
    for key in (failed, pending):
        store.path("score", key).unlink()
    lock.with_failures({failed: "the loss is not finite"}).write(lock_path(store, "s"))
    sheet = write_tables(store, "s").measured["comparison"]
    assert [line[1] for line in sheet.lines] == ["3", "2 of 3, 1 failed", "2 of 3", "3"]
    assert [row["verdict"] for row in sheet.records[1:3]] == [None, "worse"] and not sheet.bold
    assert f"{NAMES[0]}: Seed 2 failed: the loss is not finite." in sheet.notes


def test_rows_with_different_recipes_say_how_soon_they_reach_the_first_ones_best(folder, tmp_path):
    assert not list((folder / "reports/s").glob("**/*time*"))
    # A simulated epoch takes as many seconds as the input has pixels on a side.
    rows = [
        {"name": name, "base": base, "input_size": 64}
        for name, base in zip(NAMES, ["yolov8n", "yolo11n"], strict=False)
    ]
    simulated(tmp_path, models=["rtdetr-nano", *rows], ablation=None)
    report = write_tables(Store(tmp_path), "s")
    first, better, worse = read(tmp_path, "time/comparison")
    assert [float(first[name]) for name in ("seconds", "seconds_to_reach", "speed_up")] == [8 * 640, 8 * 640, 1]
    # Simulated AP50 grows as 1 - exp(-5n / 8) over the n epochs.
    goal = float(first["val_ap50"]) / float(better["val_ap50"]) * (1 - math.exp(-5))
    epochs = math.ceil(-8 / 5 * math.log(1 - goal))
    assert 1 < epochs < 8 and float(better["seconds_to_reach"]) == 64 * epochs
    assert float(better["speed_up"]) == pytest.approx(80 / epochs)
    assert (worse["seconds_to_reach"], worse["speed_up"]) == ("", "")
    assert [len(axes.lines) for axes in time_curves(report.tables[0]).axes] == [3, 3]


def test_a_suites_note_goes_under_every_table_as_text(tmp_path):
    simulated(tmp_path, note="Only 50%\nof <b>it</b>.")
    report = write_tables(Store(tmp_path), "s")
    sheets = [*report.measured.values(), *(sheet for kind in report.behind.values() for sheet in kind.values())]
    assert len(sheets) == 7 and {sheet.notes[0] for sheet in sheets} == {"Only 50% of <b>it</b>."}
    for name in ("effects/ablation.tex", "paper/methods.tex"):
        assert r"Only 50\% of \textless{}b" in (report.folder / name).read_text()


def test_a_declared_margin_allows_equivalence(tmp_path):
    simulated(tmp_path, verdicts={"metric": "ap", "margin": 5})
    assert [row["verdict"] for row in write_tables(Store(tmp_path), "s").measured["comparison"].records[1:]] == [
        "better",
        "worse",
        "equivalent",
    ]


def test_compare_gives_the_tables_difference_in_one_sentence(folder):
    row, result = (
        read(folder, "comparison")[2],
        json.loads(bench("compare", "--suite", "s", "=1+1", "rtdetr-nano", "--json", cwd=folder).stdout),
    )
    assert [result[key] for key in ("difference", "low")] == pytest.approx(
        [float(row["ap50_diff"]), float(row["ap50_low"])], abs=1e-5
    )
    assert re.fullmatch(
        r"=1\+1 is worse than rtdetr-nano: -[\d.]+ AP50, with a 95% interval of \[.*\] \(.*\)\.", result["sentence"]
    )
    assert api.compare("s", "rtdetr-nano", "=1+1", out=folder)["low"] == pytest.approx(-result["high"])
    assert api.compare("s", "a& + b", "B", out=folder, metric="ap")["verdict"] == "better"
    assert api.compare("s", "B", "B", out=folder)["no_verdict"] == "the same runs"
    with pytest.raises(InputError, match="Did you mean 'rtdetr-nano'"):
        api.compare("s", "rtdetr-nan", "B", out=folder)


def test_explain_leads_to_the_records_that_the_row_is_the_mean_of(folder):
    facts = json.loads(bench("explain", "--suite", "s", "comparison", NAMES[0], "--json", cwd=folder).stdout)
    values = [json.loads((folder / run["records"]["score"]).read_text())["metrics"]["ap50"] for run in facts["runs"]]
    assert facts["figures"]["ap50"] == pytest.approx(sum(values) / 3) and facts["recipe"]["epochs"] == 8
    assert "seed: 2" in bench("explain", "--suite", "s", "ablation", "B", cwd=folder).stdout


def test_macros_and_methods_say_what_the_records_say(folder):
    commands = dict(
        re.findall(r"\\newcommand\{\\(\w+)\}\{(.*)\}", (folder / "reports/s/paper/numbers.tex").read_text())
    )
    assert commands["SComparisonRtdetrNanoApFifty"] == f"{float(read(folder, 'comparison')[0]['ap50']):.1f}"
    assert (
        commands["SComparisonOneOneApFiftyVerdict"] == "worse"
        and commands["SAblationEffectAApFiftyVerdict"] == "better"
    )
    text = (folder / "reports/s/paper/methods.md").read_text()
    assert all(
        part in text for part in ("for 8 epochs", "batch size 8 in fp32", "mean of 3 seeds", "77 scenes, worth 16")
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_every_tex_file_compiles_and_fits_the_page(packages, folder, tmp_path):
    copy = shutil.copytree(folder / "reports/s", tmp_path / "s")
    files = [path.relative_to(copy) for path in copy.rglob("*.tex") if path.name != "numbers.tex"]
    body = "".join(rf"\input{{{path}}}\clearpage" for path in files) + r"\SComparisonOneOneApFiftyInterval"
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}\input{{paper/numbers}}"
    document = rf"{preamble}\begin{{document}}{body}\end{{document}}"
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-jobname=p", document], cwd=copy, capture_output=True, text=True
    )
    assert done.returncode == 0 and len(files) == 8, done.stdout
    assert "Overfull" not in done.stdout


def test_the_page_needs_nothing_else_and_names_stay_text(folder):
    page = (folder / "reports/s/index.html").read_text()
    targets, ids = re.findall(r'(?:src|href)="([^"]*)"', page), re.findall(r' id="([^"]*)"', page)
    assert all(target.startswith("data:") or target[1:] in ids for target in targets) and "#row-2-4" in targets
    assert page.count("</script>") == 1 and "<i>" not in page and "a_b &amp; &lt;i&gt;50%&lt;/i&gt;" in page
    assert page.count("data:image/png") == len(list(folder.glob("reports/s/*.png"))) == 9


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_heading_sorts_its_table_in_a_browser(folder, tmp_path):
    probe = """<script>
      const table = document.querySelector("table");
      const column = [...table.tHead.rows[0].cells].findIndex(c => c.textContent === "AP50");
      document.title = JSON.stringify([0, 1].map(() => {
        table.tHead.rows[0].cells[column].querySelector("button").click();
        return [...table.tBodies].map(body => parseFloat(body.rows[0].cells[column].textContent));
      }))</script>"""
    page = write(tmp_path / "index.html", (folder / "reports/s/index.html").read_text() + probe)
    options = ["--headless", "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}", "--dump-dom"]
    options += ["--no-sandbox"] * (os.geteuid() == 0)  # which it requires of root
    dom = subprocess.run(["chromium", *options, page.as_uri()], capture_output=True, text=True, timeout=60).stdout
    rising = sorted(round(float(row["ap50"]), 1) for row in read(folder, "comparison"))
    assert json.loads(re.search("<title>(.*?)</title>", dom)[1]) == [rising, rising[::-1]]


def test_the_pareto_front():
    assert pareto_front([(3, 70), (1, 50), (2, 45), (3, 60), (4, 70), (5, 80)]) == [(1, 50), (3, 70), (5, 80)]
