"""Users' files in slots: what their keys cover, how they are built, and where a failure is laid."""

import pytest
import torch
from support import bench, rehearse, write
from torch import nn

from bench.errors import InputError
from bench.networks import build_detector, untrained
from bench.own.layout import laid_out
from bench.suite.expand import load_suite
from bench.suite.models import resolve_model, with_classes
from bench.train.muon import Muon
from bench.train.start import start_from
from uavdet.layers.conv import fused
from uavdet.layers.folding import fold_norms

CPU = torch.device("cpu")
UP = """import torch
from torch import nn
{imports}
class Up(nn.Module):
    def __init__(self, {parameters}):
        super().__init__()
    def forward(self, x):
        return {result}
"""
DOUBLED = "nn.functional.interpolate(x, scale_factor=2)"
EVERY_SLOT = """
import torch
import torch.nn.functional as F
from torch import nn
from uavdet.rtdetr.loss import VarifocalLoss

class Backbone(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.levels = nn.ModuleList(nn.Conv2d(3, width + n, n, n) for n in (4, 8, 16, 32))
    def forward(self, images):
        return [level(images) for level in self.levels]

class Grouped(nn.Module):
    def __init__(self, dim, num_heads=1):
        super().__init__()
        self.heads, self.conv, self.mix = num_heads, nn.Conv2d(dim, dim, 3, padding=1), nn.Conv1d(dim, dim, 1)
        self.norm = nn.BatchNorm2d(dim)
    def forward(self, x):
        b, c, h, w = x.shape
        y = self.conv(x).view(b * self.heads, -1, h, w).softmax(1).view(b, c, -1)
        return self.mix(y).view(b, c, h, w) * self.norm(x.mean((2, 3), keepdim=True))

class First(nn.Module):
    def forward(self, first, second=None):
        return first[0] if second is None else first

def up(c):
    return nn.ConvTranspose2d(c, c, 2, 2)

def down(in_channels, out_channels):
    return nn.Conv2d(in_channels, out_channels, 2, 2)

class Neck(nn.Module):
    def __init__(self, in_channels, channels):
        super().__init__()
        self.conv = nn.Conv2d(in_channels[1], channels, 1)
    def forward(self, maps, lateral):
        return self.conv(maps[1]) + lateral

class Loss(VarifocalLoss):
    def overlap(self, predicted, true, giou):
        return 1 - (predicted - true).square().sum(-1)
"""


def up(imports="", parameters="channels", result=DOUBLED):
    return UP.format(imports=imports, parameters=parameters, result=result)


def model_in(folder, base="rtdetr-nano", **slots):
    return with_classes(resolve_model(base, slots, folder), 1)


def test_every_slot_takes_a_plain_module(tmp_path):
    write(tmp_path / "all.py", EVERY_SLOT)
    names = {"attention": "Grouped", "upsample": "up", "downsample": "down", "neck": "Neck", "loss": "Loss"}
    slots = {
        slot: f"all.py:{name}" for slot, name in (names | dict.fromkeys(["context", "gate", "align"], "First")).items()
    }
    slots["backbone"] = {"type": "all.py:Backbone", "width": 8}
    model = model_in(tmp_path, **slots)
    rehearse(model)
    attention = laid_out(untrained(model), CPU).encoder.layer.attention.module
    assert attention.heads == 4 and attention.conv.weight.is_contiguous()
    for base in ("yolov8n", "yolox-nano"):
        rehearse(model_in(tmp_path, base, backbone=slots["backbone"]))


def test_a_module_may_annotate_with_a_name_that_only_a_type_checker_imports(tmp_path):
    imports = "import typing\nif typing.TYPE_CHECKING:\n    from numbers import Integral"
    write(tmp_path / "m.py", up(imports=imports, parameters="channels: Integral"))
    assert type(untrained(model_in(tmp_path, upsample="m.py:Up")).encoder.upsample4.module).__name__ == "Up"


def test_muon_steps_alike_in_any_layout():
    start, gradient = torch.randn(2, 16, 8, 3, 3)
    weights = [nn.Parameter(start.clone(memory_format=kind)) for kind in (torch.contiguous_format, torch.channels_last)]
    for weight in weights:
        weight.grad = torch.empty_like(weight).copy_(gradient)
        Muon([weight], lr=0.1, weight_decay=0, bf16=False).step()
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)
    assert not weights[0].equal(start)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (up(result="x"), r"m\.py:7: Up returns \(1, 64, 2, 2\) for \(1, 64, 2, 2\), but .* needs \(1, 64, 4, 4\)"),
        (up(result=f"{DOUBLED}[:1]"), r"m\.py:7: Up returns \(1, 64, 4, 4\) for \(2, 64, 2, 2\)"),
        (up(result="None"), r"m\.py:7: Up returns NoneType"),
        (up(result="x.mT @ torch.ones(7)"), r"m\.py:8: RuntimeError"),
        (up(result=f"{DOUBLED} * (torch.nan if self.training else 1)"), "loss is not finite"),
        (up(imports="import einopz"), r"m\.py:3: ModuleNotFoundError: No module named 'einopz'"),
        (up(imports="import broken"), r"broken\.py:2: ZeroDivisionError"),
        (up(imports="raise SystemExit(3)"), r"m\.py:3: SystemExit"),
        (up(imports="def f(:"), r"m\.py:3: SyntaxError"),
        (up(parameters="channels, kernel"), r"m\.py:5: Up needs 'kernel', and this slot gives channels"),
        (up().replace("(self, x)", "(self, x, y)"), r"m\.py:7: Up cannot be called as the upsample slot"),
        (up().replace("Up", "Upp"), "has no class 'Up'. Did you mean 'Upp'"),
        (up(imports="import sys; sys.path.append(__file__[:-4] + 'far'); import away"), "only through .* sys.path"),
    ],
)
def test_a_failure_is_laid_at_the_users_line(text, message, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "none")  # so that sys.path is restored
    for name, content in {"m.py": text, "broken.py": "\n1 / 0", "far/away.py": ""}.items():
        write(tmp_path / name, content)
    with pytest.raises(InputError, match=message):
        rehearse(model_in(tmp_path, upsample="m.py:Up"))


def test_a_wrong_shape_stops_the_command_before_any_row_trains(scenes, tmp_path):
    write(tmp_path / "m.py", up(result="x"))
    rows = "[rtdetr-nano, {name: ours, base: rtdetr-nano, upsample: m.py:Up}]"
    write(tmp_path / "s.yaml", f"data: {scenes.root}\nrecipe: crops\nmodels: {rows}")
    assert (
        f"ours: {tmp_path / 'm.py'}:7: Up returns" in bench("run", "--suite", "s.yaml", cwd=tmp_path, status=2).stderr
    )
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("module", "imports", "helper"),
    [
        ("m.py", "from gain import GAIN", "gain.py"),
        ("m.py", "import blocks.gain; GAIN = blocks.gain.GAIN", "blocks/gain.py"),
        ("mods/m.py", "from gain import GAIN", "mods/gain.py"),
        ("mods/m.py", "from mods import gain; GAIN = gain.GAIN", "mods/gain.py"),
        ("pkg/m.py", "from .gain import GAIN", "pkg/gain.py"),
        ("m.py", "from chain import GAIN", "gain.py"),
        ("m.py", "from installed_editable import GAIN", "site/installed_editable.py"),
    ],
)
def test_an_imported_local_file_is_in_the_key_and_runs_as_it_was_read(module, imports, helper, tmp_path, monkeypatch):
    write(tmp_path / "pkg/__init__.py", "")
    write(tmp_path / "chain.py", "def get():\n    import gain\n    return gain.GAIN\nGAIN = get()")
    write(tmp_path / module, up(imports, result=f"GAIN * {DOUBLED}"))
    models = []
    for text in (
        "GAIN = 2",
        b"\xef\xbb\xbf# caf\xc3\xa9\r\nGAIN = (2)\r\nif __name__ == '__main__':\r\n  1/0",
        "GAIN = 3",
    ):
        write(tmp_path / helper, text)
        monkeypatch.syspath_prepend(tmp_path / "site")
        models.append(model_in(tmp_path, upsample=f"{module}:Up"))
    assert models[0] == models[1] != models[2]
    assert [untrained(model).encoder.upsample5(torch.ones(1, 64, 1, 1)).max() for model in models] == [2, 2, 3]


def test_a_seed_that_a_file_sets_does_not_make_all_seeds_alike(tmp_path):
    write(tmp_path / "m.py", up("torch.manual_seed(0)"))
    first, second = (untrained(model_in(tmp_path, upsample="m.py:Up"), seed).backbone.stem[0].conv for seed in (0, 1))
    assert not first.weight.equal(second.weight)


class Crossed(nn.Module):
    """Its attributes' order suggests the wrong pairs."""

    def __init__(self):
        super().__init__()
        self.first, self.second, self.tapped = (nn.Conv2d(4, 4, 1) for _ in range(3))
        self.of_first, self.of_tapped, self.of_second = (nn.BatchNorm2d(4) for _ in range(3))

    def forward(self, x):
        tapped = self.tapped(self.of_second(self.second(self.of_first(self.first(x)))))
        return tapped + self.of_tapped(tapped)


def test_norms_are_folded_by_the_flow_of_data():
    module, x = Crossed(), torch.randn(2, 4, 3, 3)
    module(5 * x + 1)
    before = module.eval()(x)
    fold_norms(module)
    assert [name for name, child in module.named_children() if isinstance(child, nn.BatchNorm2d)] == ["of_tapped"]
    torch.testing.assert_close(module(x), before)


def test_a_pretrained_backbone_gives_timms_own_features_and_is_marked(tmp_path):
    import timm

    suite = write(tmp_path / "s.yaml", "data: x\nmodels: [{base: rtdetr-nano, backbone: timm/resnet18}]")
    model = load_suite(suite).tables[0].rows[0].model
    try:
        theirs = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    except OSError as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")
    ours, images = fused(build_detector(model, fetch=True).network.backbone), torch.rand(1, 3, 64, 64)
    mean, std = (torch.tensor(theirs.pretrained_cfg[name])[:, None, None] for name in ("mean", "std"))
    torch.testing.assert_close(ours(images)[-1], theirs.forward_features((images - mean) / std), atol=1e-4, rtol=1e-4)
    assert (model.pretrained, ours.origin) == ("timm/resnet18", "timm/resnet18.a1_in1k")


def test_weights_of_another_model_or_with_code_in_them_are_refused(tmp_path):
    detector = build_detector(model_in(tmp_path))
    for content, message in (({"state_dict": {"x": torch.ones(1)}}, "fits only 0%"), (Crossed(), "not safe")):
        torch.save(content, tmp_path / "w.pt")
        with pytest.raises(InputError, match=message):
            start_from(detector, tmp_path / "w.pt")
