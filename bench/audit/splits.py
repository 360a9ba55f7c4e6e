"""Dealing whole scenes out to splits."""

import hashlib
import math
from collections.abc import Mapping, Sequence

import numpy as np

from bench.audit.similarity import Indices


def deal(
    scenes: Indices, names: Sequence[str], targets: Sequence[int], wanted: Mapping[str, float], seed: int
) -> list[str] | None:
    """The split of each frame: one of `wanted`, which says how many frames each should get, or else train.

    Every split gets a frame with a target, and where too few scenes have one the result is None. The order of scenes
    comes from a hash of their frames' `names`, so it depends neither on the machine nor on the order of the files.
    """
    sizes, has_target = np.bincount(scenes), np.bincount(scenes, weights=targets) > 0
    ranks: dict[int, bytes] = {}
    for scene, name in zip(scenes.tolist(), names, strict=True):
        rank = hashlib.sha256(f"{seed} {name}".encode()).digest()
        ranks[scene] = min(rank, ranks.get(scene, rank))
    # The least of many hashes is small, so it is hashed again to give large scenes no head start.
    order = sorted(ranks, key=lambda scene: hashlib.sha256(ranks[scene]).digest())
    if has_target.sum() <= len(wanted):
        return None

    homes, lacking = dict.fromkeys(order, "train"), dict(wanted)
    for scene in order:
        split = max(lacking, key=lambda name: lacking[name] / wanted[name])
        if sizes[scene] < 2 * lacking[split]:  # which brings it closer to its size
            homes[scene] = split
            lacking[split] -= sizes[scene]
    for split in ("train", *wanted):
        holders = [homes[scene] for scene in order if has_target[scene]]
        if split not in holders:
            spare = (scene for scene in order if has_target[scene] and holders.count(homes[scene]) > 1)
            moved = (max if split == "train" else min)(spare, key=lambda scene: sizes[scene])
            homes[moved] = split
            excess = sizes[moved] - lacking.get(split, math.inf)
            for scene in order:
                if homes[scene] == split and scene != moved and sizes[scene] < 2 * excess:
                    homes[scene], excess = "train", excess - sizes[scene]
    return [homes[scene] for scene in scenes.tolist()]
