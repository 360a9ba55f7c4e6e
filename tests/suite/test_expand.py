import pytest
from support import write

from bench.errors import InputError
from bench.suite.expand import load_suite, parse_overrides
from bench.suite.models import resolve_model

ABLATION = "ablation: {base: rtdetr-nano, factors: {%s}}"


@pytest.mark.parametrize(
    ("name", "full"),
    [
        ("demo", "efpnet-nano"),
        ("quick", "efpnet-nano"),
        ("tib", "efpnet"),
        ("drone-vs-bird", "efpnet"),
        ("drone-detection-v2", "csce-detr"),
    ],
)
def test_built_in_ablations_run_from_the_baseline_to_the_full_model_in_the_papers_order(name, full):
    (table,) = (table for table in load_suite(name).tables if table.name == "ablation")
    letters = dict(zip(table.factors, "ABC", strict=True))
    assert ["".join(map(letters.get, row.factors)) for row in table.rows] == [
        "",
        "A",
        "B",
        "C",
        "AB",
        "AC",
        "BC",
        "ABC",
    ]
    assert table.rows[-1].model == resolve_model(full)


def test_a_factor_can_empty_a_slot(tmp_path):
    text = "data: x\nablation: {base: csce-detr, factors: {C: {context: none}, G: {gate: none}, L: {loss: varifocal}}}"
    (table,) = load_suite(write(tmp_path / "s.yaml", text)).tables
    assert table.rows[-1].model == resolve_model("rtdetr-r50")


def test_a_rows_recipe_comes_between_the_suites_and_the_commands(tmp_path):
    text = """
    data: x
    recipe: {epochs: 5, batch_size: 4, max_detections: 50}
    models:
      - efpnet
      - {base: yolov8n, recipe: {batch_size: 6, mosaic: 1, flip: 0}}
      - {base: rtdetr-nano, recipe: crops}
      - {base: yolo11n, recipe: {epochs: 5}}
    """
    methods = [row.method for row in load_suite(write(tmp_path / "s.yaml", text), {"flip": 0.2}).tables[0].rows]
    assert [(m.recipe.epochs, m.recipe.batch_size, m.recipe.flip, m.protocol.tiled, m.own) for m in methods] == [
        (5, 4, 0.2, False, False),
        (5, 6, 0.2, False, True),
        (15, 16, 0.2, True, True),
        (5, 4, 0.2, False, False),
    ]
    assert {method.protocol.max_detections for method in methods} == {50}


def test_input_size_and_recipe_are_factors(tmp_path):
    factors = "big: {input_size: 256}, paper: {recipe: csce-paper}, flat: {recipe: {flip: 0}}"
    suite = load_suite(write(tmp_path / "s.yaml", f"data: x\nrecipe: crops\n{ABLATION % factors}"))
    found = {
        row.factors: (row.method.protocol.input_size, row.method.recipe.tiled, row.method.recipe.flip)
        for row in suite.tables[0].rows
    }
    assert found[()] == (128, True, 0.5) and found["big", "flat"] == (256, True, 0)
    assert found["paper",] == (640, False, 0.5) and found["big", "paper", "flat"] == (256, False, 0)


def test_spelling_out_a_default_gives_the_same_model():
    assert resolve_model("efpnet", {"neck": {"type": "psft", "topk": 8}}) == resolve_model("efpnet")


def test_overrides_apply_in_order_and_inference_settings_leave_the_recipe_alone(tmp_path):
    text = (
        "data: x\nmodels: [efpnet]\nrecipe: {base: crops, epochs: 5, learning_rate: 1e-3}\ninference: {tile_overlap: 8}"
    )
    suite = load_suite(write(tmp_path / "s.yaml", text), parse_overrides(["epochs=7", "steps_per_epoch=null"]), seeds=2)
    method = suite.tables[0].rows[0].method
    assert (method.recipe.epochs, method.recipe.learning_rate, method.recipe.steps_per_epoch) == (7, 1e-3, None)
    assert method.protocol.tile_overlap == 8 != method.recipe.tile_overlap and suite.seeds == 2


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
        ("models: [efpnet]\nrecipe: {empty_share: 0.5}", "empty_share has no effect where tiled is false"),
        ("models: [{base: ssd, backbone: resnet18}]", "ssd has no slot 'backbone'. Its slots: none"),
        ("models: [{base: yolov8n, attention: hcm}]", "no slot 'attention'. Its slots: backbone, upsample"),
        ("models: [dino]\nrecipe: crops", "dino needs an input of at least 224 px, not 128"),
        ("models: [{base: efpnet, recipie: crops}]", "Did you mean 'recipe'"),
        ("models: [{base: efpnet, recipe: {epoch: 1}}]", r"models\[0\]: recipe: unknown field 'epoch'"),
        ("models: [{base: efpnet, recipe: {score_floor: 0.5}}]", "score_floor is the same for every row"),
        ("models: [{base: efpnet, test_on: dut}]", "test_on: .*no dataset 'dut'"),
        ("models: [{base: csce-detr, loss: {type: iou-adaptive, floor: 2}}]", "floor must be a number from 0 to 1,"),
        ("tables: {t: {models: [ssd], published: {paper: efpnt, table: 2}}}", "Did you mean 'efpnet'"),
        ("tables: {t: {models: [ssd], published: {paper: efpnet, table: 9}}}", "has no table '9'"),
        ("tables: {t: {models: [ssd], published: {paper: efpnet, table: 2}}}", "has none of this table's rows"),
        ("models: [efpnet", "is not valid YAML"),
        ("tables: {../up: {models: [efpnet]}}", "should match pattern"),
        (ABLATION % "A: {attention: hcm}, B: {attention: hilo}", "factors.B: sets attention, and so does A"),
        (ABLATION % "A: {input_size: 64}, B: {recipe: {input_size: 96}}", "sets input_size, and so does A"),
        (ABLATION % "A: {base: efpnet}", "base cannot be a factor"),
        ("models: [{base: efpnet, upsample: mine.py}]", "needs the name of its class"),
        ("models: [{base: efpnet, upsample: none.py:Up}]", "there is no such file"),
        ("models: [{name: x, predictions: [a, b], val_predictions: c}]", "a file for each of the 2"),
        (ABLATION % "A: {attention: aifi}", "factors.A: changes nothing"),
    ],
)
def test_mistakes_name_the_file_the_place_and_the_mend(text, message, tmp_path):
    with pytest.raises(InputError, match=f"mine.yaml: .*{message}"):
        load_suite(write(tmp_path / "mine.yaml", f"data: x\n{text}"))
