"""How alike images are: the correlation of their detail, as they are or mirrored. 1 is the same picture."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.audit.looks import HEIGHT, UNIT, WIDTH, Looks

NEAR_DUPLICATE = 0.8
ROWS, COLUMNS = 512, 2048  # of one tile of the matrix of all pairs, which is never whole in memory
MATCH = np.dtype([("index", "i8"), ("similarity", "f8")])

Indices = NDArray[np.int64]
Matches = NDArray[Any]  # of MATCH


def _vectors(details: NDArray[np.int8]) -> NDArray[np.float32]:
    return details.astype(np.float32).reshape(len(details), -1)


def tiles(first: Looks, second: Looks, *, upper: bool = False) -> Iterator[tuple[int, int, NDArray[np.float32]]]:
    """Each tile of similarities, after its first row and column. `upper` leaves out those below the diagonal."""
    for column in range(0, len(second), COLUMNS):
        theirs = _vectors(second["detail"][column : column + COLUMNS])
        for row in range(0, min(len(first), column + COLUMNS) if upper else len(first), ROWS):
            ours = first["detail"][row : row + ROWS]
            products = _vectors(np.concatenate([ours, ours[:, :, ::-1]])) @ theirs.T
            yield row, column, np.maximum(products[: len(ours)], products[len(ours) :]) / np.float32(UNIT**2)


def identities(looks: Looks) -> list[bytes | None]:
    """Each file's digest, but None for one flat colour: the black frames that open two videos do not relate them."""
    flat = np.ptp(looks["thumbnail"], axis=(1, 2)) == 0
    return [None if is_flat else digest for digest, is_flat in zip(looks["digest"].tolist(), flat, strict=True)]


def nearest(queries: Looks, references: Looks) -> Matches:
    """For each query, the most similar of the references. A copy of the same file has 1, even of blank sky."""
    matches = np.zeros(len(queries), MATCH)
    for row, column, tile in tiles(queries, references):
        best = matches[row : row + len(tile)]
        better = tile.max(1) > best["similarity"]
        best["index"][better], best["similarity"][better] = column + tile.argmax(1)[better], tile.max(1)[better]
    matches["similarity"] = matches["similarity"].clip(0, 1).round(6)
    places = {digest: index for index, digest in enumerate(identities(references))}
    for index, digest in enumerate(identities(queries)):
        if digest and digest in places:
            matches[index] = places[digest], 1
    return matches


def is_blank(looks: Looks) -> NDArray[np.bool_]:
    """Which images have too little detail to be a near-duplicate even of themselves."""
    return np.einsum("nij,nij->n", looks["detail"], looks["detail"], dtype=np.int32) < NEAR_DUPLICATE * UNIT**2


def after_panning(looks: Looks, first: Indices, second: Indices) -> NDArray[np.float64]:
    """The similarity of these pairs at the shift that suits each best."""
    padded, found = (3 * HEIGHT // 2, 3 * WIDTH // 2), [np.zeros(0)]
    for start in range(0, len(first), ROWS):
        ours, theirs = (np.fft.rfft2(looks["detail"][rows[start : start + ROWS]], padded) for rows in (first, second))
        found.append(np.fft.irfft2(ours * theirs.conj(), padded).max((1, 2)).round() / UNIT**2)
    return np.concatenate(found)
