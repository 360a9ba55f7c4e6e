import json

import pytest
from support import LABELS, bench, write, write_dataset

from bench.data.predictions import read_predictions
from bench.data.read import read_dataset
from bench.errors import InputError


def truth_as_results(image, first_category):
    return [
        image(number) | {"category_id": label + first_category, "bbox": box, "score": 0.9}
        for number, boxes in enumerate(LABELS["test"], start=5)
        for label, *box in boxes
    ]


@pytest.mark.parametrize(
    ("layout", "image", "first_category"),
    [
        ("coco", lambda n: {"image_id": n}, 3),
        ("coco", lambda n: {"image_id": 0, "file_name": f"{n:06}.jpg"}, 3),
        ("tib", lambda n: {"image_id": n}, 1),
        ("dut", lambda n: {"file_name": f"C:\\data\\{n:06}.JPG"}, 1),
        ("yolo", lambda n: {"image_id": f"{n:06}"}, 0),
    ],
)
def test_the_truth_scores_100(layout, image, first_category, tmp_path):
    file = write(tmp_path / "found.json", json.dumps(truth_as_results(image, first_category)))
    root = write_dataset(tmp_path / "data", layout, LABELS)
    figures = json.loads(bench("score", "--data", root, "--predictions", file, "--json").stdout)
    assert (figures["ap"], figures["ap50"], figures["ap_large"]) == (pytest.approx(100), pytest.approx(100), None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_id": 1}, "1 is not one image of the test split"),
        ({"category_id": 7}, r"category ids \[7\]"),
        ({"category_id": 1}, "may count from 0 or 1"),
        ({"bbox": [1, 2, 3]}, r"\[0\].bbox"),
        ({"bbox": [9, 9, -3, 3]}, "negative size"),
        ({"score": float("nan")}, "finite"),
    ],
)
def test_what_cannot_be_matched_is_an_error_and_not_a_zero(change, message, tmp_path):
    row = {"image_id": 5, "category_id": 0, "bbox": [1, 2, 3, 4], "score": 0.5} | change
    dataset = read_dataset(write_dataset(tmp_path, "dut", LABELS))
    with pytest.raises(InputError, match=message):
        read_predictions(write(tmp_path / "found.json", json.dumps([row])), dataset, "test")


def test_an_empty_file_of_results_scores_zero(tmp_path):
    root = write_dataset(tmp_path, "coco", LABELS)
    assert (
        json.loads(bench("score", "--data", root, "--predictions", write(root / "p.json", "[]"), "--json").stdout)["ap"]
        == 0
    )


@pytest.mark.parametrize("ids", ["coco", "stems"])
def test_ids_that_are_both_cocos_and_other_images_stems_are_read_as_they_were_meant(ids, tmp_path):
    root, other = write_dataset(tmp_path, "coco", LABELS), {5: 7, 6: 6, 7: 5}
    labels = json.loads((root / "annotations/test.json").read_text())
    for row in (*labels["images"], *labels["annotations"]):
        row |= {
            key: other[row[key]] for key in ("id", "image_id") if key in row and ("file_name" in row) == (key == "id")
        }
    write(root / "annotations/test.json", json.dumps(labels))
    rows = truth_as_results(lambda n: {"image_id": other[n] if ids == "coco" else n}, 3)
    dataset = read_dataset(root)
    found = read_predictions(write(tmp_path / "found.json", json.dumps(rows)), dataset, "test")
    assert [dataset.split("test").frames[index].path.stem for index in found.frames] == ["000005", "000005", "000007"]


@pytest.mark.parametrize(("box", "message"), [([0.1, 0.2, 0.1, 0.1], "fractions"), ([120, 70, 130, 80], "two corners")])
def test_boxes_in_another_form_are_an_error_and_not_a_zero(box, message, tmp_path):
    rows = [{"image_id": 5, "category_id": 0, "bbox": box, "score": 0.5}] * 10
    with pytest.raises(InputError, match=message):
        read_predictions(
            write(tmp_path / "p.json", json.dumps(rows)),
            read_dataset(write_dataset(tmp_path / "d", "dut", LABELS)),
            "test",
        )


@pytest.mark.parametrize(
    ("files", "message"),
    [("[a.json, a.json]", "no other seed"), ("empty.json", "no detection"), ("c*.json", "cannot be read")],
)
def test_a_row_of_files_that_say_nothing_new_is_refused(files, message, tmp_path):
    write_dataset(tmp_path / "data", "dut", LABELS)
    write(tmp_path / "a.json", json.dumps(truth_as_results(lambda n: {"image_id": n}, 1)))
    write(tmp_path / "empty.json", "[]")
    write(tmp_path / "s.yaml", f"data: data\nmodels: [{{name: theirs, predictions: {files}}}]")
    assert message in bench("run", "--suite", "s.yaml", cwd=tmp_path, status=2).stderr


def test_a_suite_of_imported_rows_alone_has_a_table_and_no_precision_without_validation(tmp_path):
    write_dataset(tmp_path / "data", "dut", LABELS)
    write(tmp_path / "a.json", json.dumps(truth_as_results(lambda n: {"image_id": n}, 1)))
    write(tmp_path / "s.yaml", "data: data\nmodels: [{name: theirs, predictions: a.json}]")
    (row,) = json.loads(bench("run", "--suite", "s.yaml", "--json", cwd=tmp_path).stdout)["tables"]["comparison"]
    assert (row["ap"], row["precision"], row["fps"]) == (pytest.approx(100), None, None)
