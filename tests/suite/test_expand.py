import pytest
from support import write

from bench.errors import InputError
from bench.suite.catalogue import builtin_suites, resolve_model
from bench.suite.expand import load_suite, parse_overrides

ABLATION = "ablation: {base: rtdetr-nano, factors: {%s}}"


@pytest.mark.parametrize("name", builtin_suites())
def test_built_in_ablations_run_from_the_baseline_to_efpnet_in_the_papers_order(name):
    (table,) = load_suite(name).tables
    assert ["".join(row.factors) for row in table.rows] == ["", "A", "B", "C", "AB", "AC", "BC", "ABC"]
    assert table.rows[-1].model == resolve_model("efpnet" if name == "tib" else "efpnet-nano")


def test_spelling_out_a_default_gives_the_same_model():
    assert resolve_model("efpnet", {"neck": {"type": "psft", "topk": 8}}) == resolve_model("efpnet")


def test_overrides_apply_in_order_and_inference_settings_leave_the_recipe_alone(tmp_path):
    text = (
        "data: x\nmodels: [efpnet]\nrecipe: {base: crops, epochs: 5, learning_rate: 1e-3}\ninference: {tile_overlap: 8}"
    )
    suite = load_suite(write(tmp_path / "s.yaml", text), parse_overrides(["epochs=7", "steps_per_epoch=null"]), seeds=2)
    assert (suite.recipe.epochs, suite.recipe.learning_rate, suite.recipe.steps_per_epoch, suite.seeds) == (
        7,
        1e-3,
        None,
        2,
    )
    assert suite.protocol.tile_overlap == 8 != suite.recipe.tile_overlap


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "models: [{base: efpnet, upsampel: nearest}]",
            r"models\[0\]: unknown slot 'upsampel'. Did you mean 'upsample'",
        ),
        ("models: [efpnet, rtdetr-r81]", r"models\[1\]: .*Did you mean 'rtdetr-r18'"),
        ("models: [{base: efpnet, neck: {type: psft, topk: many}}]", "topk must be a whole number"),
        ("models: [{base: efpnet, attention: {type: hcm, kernel: 4}}]", "kernel must be odd"),
        ("models: [{name: mine}]", "needs a `base`"),
        ("models: [efpnet, efpnet]", "another row is called"),
        ("modles: [efpnet]", "Did you mean 'models'"),
        ("", "has no table"),
        ("models: [efpnet]\nmodels: [rtdetr-r18]", "given twice"),
        ("models: [efpnet]\nseeds: 0", "seeds: Input should be greater than 0"),
        ("models: [efpnet]\nrecipe: {epoch: 3}", "recipe: unknown field 'epoch'"),
        ("models: [efpnet]\nrecipe: {input_size: 100}", "input_size: .*multiple of 32"),
        ("models: [efpnet]\nrecipe: {mosaic: 0.5}", "mosaic has no effect where tiled is false"),
        ("models: [efpnet", "is not valid YAML"),
        ("tables: {../up: {models: [efpnet]}}", "should match pattern"),
        (ABLATION % "A: {attention: hcm}, B: {attention: hilo}", "factors.B: sets attention, and so does A"),
        (ABLATION % "A: {attention: aifi}", "factors.A: changes nothing"),
    ],
)
def test_mistakes_name_the_file_the_place_and_the_mend(text, message, tmp_path):
    with pytest.raises(InputError, match=f"mine.yaml: .*{message}"):
        load_suite(write(tmp_path / "mine.yaml", f"data: x\n{text}"))
