"""The papers' claims, against the records of simulated runs."""

import pytest
from records import write_results
from support import write

from bench.errors import InputError
from bench.report.write import write_tables
from bench.store.records import Hardware, Store
from bench.suite.expand import load_suite

SUITE = """
data: {name: absent}
tables:
  t:
    published: {paper: efpnet, table: 4}
    models: [rtdetr-r18, efpnet, {base: rtdetr-r18, attention: hcm}]
"""
GAIN, ALONE, ABSENT = "EFPNet gains 3.2 AP50 on TIB", "HCM-Attn alone helps on TIB", "DySample alone helps on TIB"
FASTER, FEWER = "EFPNet runs at 60 FPS or more", "EFPNet needs fewer GFLOPs than its baseline"


def claims(folder, gain, **options):
    write_results(Store(folder), write(folder / "s.yaml", SUITE), lambda name: gain * (name == "efpnet"), **options)
    return {record["claim"]: record for record in write_tables(Store(folder), "s").claims.records}


@pytest.mark.parametrize(
    ("gain", "seeds", "status"),
    [(0.4, 3, "supported"), (-0.4, 3, "contradicted"), (0.02, 5, "contradicted"), (0.4, 1, "inconclusive")],
    ids=["enough", "a loss", "a gain well short of the claim", "one seed"],
)
def test_a_claimed_gain(gain, seeds, status, tmp_path):
    found = claims(tmp_path, gain, seeds=seeds)
    assert [found[name]["status"] for name in (GAIN, ALONE, ABSENT)] == [status, "inconclusive", "not yet measured"]
    assert found[FEWER]["status"] == "contradicted" and "2.00 against 1.00" in found[FEWER]["evidence"]


@pytest.mark.parametrize("overrides", [{"epochs": 20}, {"zoom": 0}, {"input_size": 320}])
def test_another_recipe_settles_no_claim_of_accuracy(overrides, tmp_path):
    found = claims(tmp_path, 0.4, overrides=overrides)
    assert found[GAIN]["status"] == "not yet measured" and next(iter(overrides)) in found[GAIN]["evidence"]
    assert (found[FEWER]["status"] == "not yet measured") == ("input_size" in overrides)


@pytest.mark.parametrize(
    ("device", "name", "status"),
    [
        ("cuda", "NVIDIA GeForce RTX 3060", "supported"),
        ("cuda", "NVIDIA H100", "not yet measured"),
        ("cpu", "3060", "not yet measured"),
    ],
)
def test_a_frame_rate_needs_the_papers_gpu(device, name, status, tmp_path):
    assert (
        claims(tmp_path, 0, seeds=1, hardware=Hardware(device=device, name=name, threads=1))[FASTER]["status"] == status
    )


def test_narrow_models_cannot_stand_in_for_the_papers(tmp_path):
    with pytest.raises(InputError, match="has none of this table's rows"):
        load_suite(
            write(tmp_path / "s.yaml", SUITE.replace("r18", "nano").replace("efpnet, {base", "efpnet-nano, {base"))
        )
