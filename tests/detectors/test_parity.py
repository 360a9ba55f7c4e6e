"""Our RT-DETR against transformers', in fp64, with every weight random and batch norm calibrated."""

import re
from types import SimpleNamespace

import pytest
import torch
from support import network, random_targets
from torch import nn

from uavdet.boxes import Targets
from uavdet.rtdetr import encoder, loss
from uavdet.rtdetr.decoder import Outputs
from uavdet.rtdetr.denoising import denoising_queries

transformers = pytest.importorskip("transformers", minversion="5.27")

CLASSES, COUNTS, QUERIES, PAIRS = 3, (3, 0, 1), 40, 10
SIZE = (96, 448)  # not square, and wide enough that the outer anchors are invalid
SHAPES = {
    "rtdetr-r18": ("basic", [2, 2, 2, 2], [64, 128, 256, 512], 0.5, 3),
    "rtdetr-r50": ("bottleneck", [3, 4, 6, 3], [256, 512, 1024, 2048], 1.0, 6),
}
RENAMES = [
    (r"^model\.", ""),
    (r"backbone\.model\.embedder\.embedder", "backbone.stem"),
    (r"backbone\.model\.encoder\.stages\.(\d)\.layers", r"backbone.stages.\1"),
    (r"\.layer\.(\d)", r".branch.\1"),
    (r"shortcut\.1\.", "shortcut."),
    (r"\.convolution\.", ".conv."),
    (r"\.normalization\.", ".norm."),
    (r"^encoder_input_proj\.(\d)\.(\d)", lambda m: f"encoder.project{int(m[1]) + 3}.{('conv', 'norm')[int(m[2])]}"),
    (r"encoder\.project3", "encoder.neck.project"),
    (r"aifi\.0\.layers\.0\.self_attn_layer_norm", "layer.attention_norm"),
    (r"aifi\.0\.layers\.0\.self_attn", "layer.attention.attention.attention"),
    (r"aifi\.0\.layers\.0", "layer"),
    (r"lateral_convs\.(\d)", lambda m: f"lateral{5 - int(m[1])}"),
    (r"downsample_convs\.(\d)", lambda m: f"down{3 + int(m[1])}"),
    (r"pan_blocks\.(\d)", lambda m: f"bottom_up{4 + int(m[1])}"),
    (r"fpn_blocks\.(\d)", lambda m: ("top_down4", "neck.block")[int(m[1])]),
    (r"bottlenecks\.(\d)\.conv(\d)", lambda m: f"chain.{m[1]}.{('wide', 'point')[int(m[2]) - 1]}"),
    (r"\.conv(\d)\.", lambda m: f".{('entry', 'shortcut', 'exit')[int(m[1]) - 1]}."),
    (r"^denoising_class_embed", "decoder.label_embedding"),
    (r"^enc_output", "decoder.proposal"),
    (r"^enc_score_head", "decoder.proposal_head.score"),
    (r"^enc_bbox_head\.layers\.(\d)", lambda m: f"decoder.proposal_head.box.{2 * int(m[1])}"),
    (r"^decoder_input_proj", "decoder.projections"),
    (r"query_pos_head\.layers\.(\d)", lambda m: f"position.{2 * int(m[1])}"),
    (r"class_embed\.(\d)", r"heads.\1.score"),
    (r"bbox_embed\.(\d)\.layers\.(\d)", lambda m: f"heads.{m[1]}.box.{2 * int(m[2])}"),
    (r"self_attn_layer_norm", "self_norm"),
    (r"encoder_attn_layer_norm", "cross_norm"),
    (r"final_layer_norm", "feedforward_norm"),
    (r"self_attn", "self_attention.attention"),
    (r"encoder_attn\.(?:sampling_|attention_)?(offsets|weights|value|output)(?:_proj)?", r"cross_attention.\1"),
    (r"mlp\.fc(\d)", lambda m: f"feedforward.{2 * int(m[1]) - 2}"),
    (r"\.o_proj", ".out_proj"),
]


def in_our_names(state):
    renamed = {}
    for name, tensor in state.items():
        for pattern, replacement in RENAMES:
            name = re.sub(pattern, replacement, name)
        renamed[name] = tensor
    for name in [name for name in renamed if ".q_proj." in name]:
        joined = torch.cat([renamed.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"])
        renamed[name.replace("q_proj.", "in_proj_")] = joined
    return renamed


def build_pair(name):
    block, depths, widths, expansion, layers = SHAPES[name]
    backbone = transformers.RTDetrResNetConfig(
        layer_type=block, depths=depths, hidden_sizes=widths, out_indices=[2, 3, 4]
    )
    config = transformers.RTDetrConfig(
        backbone_config=backbone,
        encoder_in_channels=widths[1:],
        hidden_expansion=expansion,
        decoder_layers=layers,
        freeze_backbone_batch_norms=False,
        num_labels=CLASSES,
        num_queries=QUERIES,
        num_denoising=PAIRS,
    )
    ours = network(name, classes=CLASSES).double()
    ours.decoder.queries, ours.denoising = QUERIES, PAIRS
    theirs = transformers.RTDetrForObjectDetection(config).double()
    for label, parameter in theirs.named_parameters():
        spread = parameter[0].numel() ** -0.5 if parameter.ndim > 1 else 0.2
        nn.init.normal_(parameter, float(parameter.ndim == 1 and label.endswith("weight")), spread)
    for norm in (module for module in theirs.modules() if isinstance(module, nn.BatchNorm2d)):
        norm.eps, norm.momentum = 1e-3, 1.0
    images = torch.rand(len(COUNTS), 3, *SIZE, dtype=torch.float64)
    with torch.no_grad():
        theirs.train()(images)
    ours.load_state_dict(in_our_names(theirs.model.state_dict()))
    boxes, labels, valid = random_targets(COUNTS, CLASSES)
    truth = [{"boxes": b[v].double(), "class_labels": c[v]} for b, c, v in zip(boxes, labels, valid, strict=True)]
    pair = SimpleNamespace(ours=ours, theirs=theirs, images=images, truth=truth)
    pair.targets = Targets(boxes.double(), labels, valid)
    return pair


@pytest.fixture(scope="module")
def r18():
    return build_pair("rtdetr-r18")


def close(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=1e-8, atol=1e-8)


@torch.no_grad()
def compare_stages(pair):
    ours, theirs = pair.ours.eval(), pair.theirs.eval()
    expected = theirs(pair.images)
    maps = ours.backbone(pair.images)
    close(maps[1:], list(theirs.model.backbone.model(pair.images).feature_maps))
    encoded = ours.encoder(maps)
    close(encoded, list(expected.encoder_last_hidden_state))
    proposals, decoded = ours.decoder(encoded)
    close(proposals.logits[0], expected.enc_topk_logits)
    close(proposals.boxes[0], expected.enc_topk_bboxes)
    close(decoded.logits[0], expected.logits)
    close(decoded.boxes[0], expected.pred_boxes)


@torch.no_grad()
def compare_training(pair, monkeypatch):
    """transformers lays out its own denoising groups, mask and matches. Only the random noise is ours."""
    ours, theirs = pair.ours.train(), pair.theirs.train()
    torch.manual_seed(1)
    noised = denoising_queries(pair.targets, pairs=PAIRS, queries=QUERIES, classes=CLASSES)
    module = transformers.models.rt_detr.modeling_rt_detr
    original = module.get_contrastive_denoising_training_group

    def with_our_noise(**arguments):
        _, _, mask, meta = original(**arguments)
        embedded = arguments["class_embed"](noised.labels[:, noised.used])
        return embedded, noised.box_logits[:, noised.used], mask.double(), meta

    monkeypatch.setattr(module, "get_contrastive_denoising_training_group", with_our_noise)
    expected = theirs(pair.images, labels=pair.truth)
    assert not noised.used.all(), "the case should leave some slots over"

    _, decoded = ours.decoder(ours.encoder(ours.backbone(pair.images)), noised)
    real = torch.cat([noised.used, torch.ones(QUERIES, dtype=torch.bool)])
    close(decoded.logits[:, :, real].transpose(0, 1), expected.intermediate_logits)
    close(decoded.boxes[:, :, real].transpose(0, 1), expected.intermediate_reference_points)

    matcher = transformers.loss.loss_rt_detr.RTDetrHungarianMatcher(theirs.config)
    ordinary = Outputs(*(part[:, :, -QUERIES:] for part in decoded))
    for assigned, logits, boxes in zip(loss.match(ordinary, pair.targets), *ordinary, strict=True):
        for row, (queries, targets) in zip(
            assigned, matcher({"logits": logits, "pred_boxes": boxes}, pair.truth), strict=True
        ):
            close(row, torch.full_like(row, -1).index_put((queries,), targets))

    torch.manual_seed(1)
    terms = ours.loss(pair.images, pair.targets)
    for our_name, their_name in (("loss_class", "loss_vfl"), ("loss_l1", "loss_bbox"), ("loss_giou", "loss_giou")):
        close(terms[our_name], sum(value for name, value in expected.loss_dict.items() if name.startswith(their_name)))


def test_r18_matches(r18, monkeypatch):
    compare_stages(r18)
    compare_training(r18, monkeypatch)


def test_r50_matches(monkeypatch):
    pair = build_pair("rtdetr-r50")
    compare_stages(pair)
    compare_training(pair, monkeypatch)


def test_broken_sampling_offsets_are_caught(r18):
    attention = r18.ours.decoder.layers[-1].cross_attention
    with attention.offsets.register_forward_hook(lambda *call: call[-1] * 1.01), pytest.raises(AssertionError):
        compare_stages(r18)


def test_a_transposed_position_code_is_caught(r18, monkeypatch):
    right = encoder.position_code
    monkeypatch.setattr(encoder, "position_code", lambda height, width, *rest: right(width, height, *rest))
    with pytest.raises(AssertionError):
        compare_stages(r18)


@pytest.mark.parametrize(("constant", "wrong"), [("CLASS_COST_GAIN", 0.0), ("GIOU_GAIN", 2.001)])
def test_a_wrong_matching_cost_or_loss_is_caught(r18, monkeypatch, constant, wrong):
    monkeypatch.setattr(loss, constant, wrong)
    with pytest.raises(AssertionError, match=r"not (close|equal)"):
        compare_training(r18, monkeypatch)
