import itertools

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from uavdet.efpnet import psft
from uavdet.efpnet.attention import WindowAttention, hilo
from uavdet.efpnet.dysample import DySample


def softmax_attention(query, key, value):
    weights = (query @ key.T / query.shape[1] ** 0.5).softmax(1)
    return weights @ value, weights


def test_dysample_without_offsets_is_bilinear():
    upsample, x = DySample(channels=8), torch.randn(2, 8, 5, 7)
    nn.init.zeros_(upsample.offset.weight)
    torch.testing.assert_close(upsample(x), F.interpolate(x, scale_factor=2, mode="bilinear"))


def test_one_dysample_offset_moves_one_sub_pixel_of_one_group():
    upsample, ramp = DySample(channels=4), torch.arange(6.0).expand(1, 4, 5, 6)
    nn.init.zeros_(upsample.offset.weight)
    with torch.no_grad():
        upsample.offset.bias.view(2, 4, 2, 2)[0, 2, 1, 0] = 2  # x of group 2, lower left: half an input pixel
    expected = torch.zeros(1, 4, 10, 12)
    expected[0, 2, 1::2, 0::2] = 0.5
    moved = upsample(ramp) - F.interpolate(ramp, scale_factor=2, mode="bilinear")
    torch.testing.assert_close(moved[..., 2:-2], expected[..., 2:-2])


def test_dysample_refuses_groups_that_do_not_divide_its_channels():
    with pytest.raises(ValueError, match="must divide the 8 channels"):
        DySample(channels=8, groups=3)


def test_space_to_depth_orders_by_row_then_column_parity():
    x = torch.randn(2, 3, 4, 6)
    expected = torch.cat([x[..., row::2, column::2] for row, column in ((0, 0), (1, 0), (0, 1), (1, 1))], dim=1)
    assert torch.equal(psft.space_to_depth(x), expected)


def test_window_attention_is_plain_attention_in_each_window():
    layer, x = WindowAttention(16, heads=2, window=2), torch.randn(1, 16, 4, 6)
    result = layer(x)
    for row, column in itertools.product((0, 2), (0, 2, 4)):
        window = (0, slice(None), slice(row, row + 2), slice(column, column + 2))
        query, key, value = layer.qkv(x[window].flatten(1).T).view(4, 3, 2, 4).permute(1, 2, 0, 3)
        heads = [softmax_attention(*head)[0] for head in zip(query, key, value, strict=True)]
        torch.testing.assert_close(result[window].flatten(1).T, layer.output(torch.cat(heads, dim=1)))


def test_hilo_takes_maps_with_odd_sides():
    assert hilo(16, 4)(torch.randn(2, 16, 3, 5)).shape == (2, 16, 3, 5)


def test_sparse_attention_follows_equations_7_to_10(monkeypatch):
    monkeypatch.setattr(psft, "QUERIES_PER_CHUNK", 7)
    torch.manual_seed(0)
    layer = psft.SparseAttention(8, heads=2, topk=2, gate=False).eval()
    fine, coarse = 3 * torch.randn(1, 8, 4, 6), 3 * torch.randn(1, 8, 2, 3)
    key, value = layer.key_value(coarse)[0].chunk(2)
    fine_key, fine_value = layer.key_value(fine)[0].chunk(2)
    heads = []
    for head in (slice(0, 4), slice(4, 8)):
        query = layer.query(fine)[0, head].flatten(1).T
        mixed, weights = softmax_attention(query, key[head].flatten(1).T, value[head].flatten(1).T)
        chosen = torch.zeros(6).index_fill(0, weights.mean(0).topk(2).indices, 1).view(2, 3)
        under = torch.kron(chosen, torch.ones(2, 2)).bool()
        heads.append(mixed + softmax_attention(query, fine_key[head][:, under].T, fine_value[head][:, under].T)[0])
    position = F.interpolate(layer.position(value[None]), scale_factor=2, mode="bilinear")
    expected = layer.output(torch.cat(heads, dim=1).T.reshape(1, 8, 4, 6) + position)
    torch.testing.assert_close(layer(fine, coarse), expected)
