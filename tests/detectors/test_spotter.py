import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import network
from torch import nn
from unsettled import unsettled

from uavdet.boxes import Targets, to_centres, to_corners
from uavdet.spotter.head import CentreHead, peaks
from uavdet.spotter.loss import assign, centre_losses


def blank_cells(classes=1):
    """Of an input 128 px wide and 64 high."""
    cells = CentreHead(1, classes, stride=8)(torch.zeros(1, 1, 8, 16))
    return cells._replace(logits=cells.logits.detach().clone(), boxes=cells.boxes.detach().clone())


def truth(boxes, labels):
    return Targets.pad([torch.tensor(boxes, dtype=torch.float32).reshape(-1, 4)], [torch.tensor(labels).long()])


@given(st.integers(0, 127), st.integers(0, 63), st.floats(0.5, 120), st.floats(0.5, 60))
def test_a_target_of_any_size_owns_its_centres_cell_and_weighs_one(x, y, width, height):
    _, nearness, share = assign(blank_cells(), truth([x + 0.5, y + 0.5, width, height], [0]))
    assert nearness[0, y // 8 * 16 + x // 8] == 1 and share.sum().item() == pytest.approx(1)


def test_neighbours_keep_their_own_cells_and_padding_has_none():
    owner, nearness, _ = assign(blank_cells(), truth([[12, 12, 6, 4], [20, 12, 60, 40]], [0, 0]))
    assert owner[0, 17:19].tolist() == [0, 1] and nearness[0, 17:19].tolist() == [1, 1]
    assert not assign(blank_cells(), truth([], []))[1].any()


def test_cells_fitted_to_the_loss_give_the_targets_back_with_their_classes():
    boxes, cells = [[21, 43, 5, 3], [90, 27, 50, 30]], blank_cells(classes=3)
    optimiser = torch.optim.Adam([cells.logits.requires_grad_(), cells.boxes.requires_grad_()])
    for step in range(400):
        optimiser.param_groups[0]["lr"] = 0.5 * (1 - step / 400)
        optimiser.zero_grad()
        sum(centre_losses(cells, truth(boxes, [2, 1])).values()).backward()
        optimiser.step()
    found = peaks(cells)
    sure = found.scores[0] > 0.1
    order = found.boxes[0, sure, 0].argsort()
    assert found.labels[0, sure][order].tolist() == [2, 1]
    torch.testing.assert_close(to_centres(found.boxes[0, sure][order]), torch.tensor(boxes).float(), atol=0.2, rtol=0)


def test_a_peak_hides_its_neighbours_and_takes_their_votes():
    cells = blank_cells()
    cells.logits[:] = -30
    cells.logits[0, 0, 2, 3:5] = torch.tensor([0.8, 0.4]).logit()
    cells.boxes[0, :, 2, 3:5] = torch.tensor([[30.0, 35], [20, 20], [10, 15], [8, 8]])
    found = peaks(cells)
    assert found.scores[0].tolist() == pytest.approx([0.8] + [0] * 15, abs=1e-6)
    torch.testing.assert_close(found.boxes[0, 0], to_corners(torch.tensor([31.0, 20, 11, 8])))


def test_a_mirror_image_gives_the_mirrored_boxes():
    model, images = unsettled(network("spotter", classes=2)).double(), torch.rand(2, 3, 64, 96).double()
    nn.init.normal_(model.head.conv.weight, std=0.1)
    with torch.no_grad():
        found, other = model(images), model(images.flip(3))
    left, top, right, bottom = other.boxes.unbind(-1)
    torch.testing.assert_close(found.boxes, torch.stack([96 - right, top, 96 - left, bottom], -1))
    torch.testing.assert_close(found[1:], other[1:])
