"""What vision says about a photo, as plain arrays. The CRF sees nothing else of the image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sceneparse.scene.objects import Flags, Floats, Integers, Objects
from sceneparse.scene.resampling import interpolation


@dataclass(frozen=True, eq=False)
class Regions:
    """A photo cut into segments, and the segments grouped into super-segments.

    Attributes:
        segments: (rows, columns) segment of each pixel of a reduced copy of the photo.
        parents: (segments,) super-segment of each segment.
        edges: (edges, 2) pairs of segments that touch.
        lengths: (edges,) length of their shared border, in segment widths.
        contrasts: (edges, 2) how much they differ in colour and in features; about 1 at a clear edge.
    """

    segments: Integers
    parents: Integers
    edges: Integers
    lengths: Floats
    contrasts: Floats

    @cached_property
    def areas(self) -> Floats:
        """(segments,) each segment's share of the photo."""
        return np.bincount(self.segments.ravel()) / self.segments.size

    def parent_means(self, values: Floats) -> Floats:
        """(super-segments, channels) means of (segments, channels) values, weighted by area."""
        shares = (np.arange(self.parents.max() + 1)[:, None] == self.parents) * self.areas
        return np.asarray(shares @ values / shares.sum(1, keepdims=True))


def connected_parts(groups: Integers, edges: Integers) -> Integers:
    """(segments,) a number for each connected part of the segments' `groups`, given those that touch."""
    inner = edges[groups[edges[:, 0]] == groups[edges[:, 1]]]
    joined = sparse.coo_array((np.ones(len(inner)), tuple(inner.T)), shape=(len(groups),) * 2)
    return np.asarray(connected_components(joined, directed=False)[1], dtype=np.int32)


def pooling(segments: Integers) -> sparse.csr_array:
    """The (segments, pixels) matrix that averages pixel values within each segment."""
    flat = segments.ravel()
    shares = (1 / np.bincount(flat)).astype(np.float32)[flat]
    return sparse.csc_array((shares, flat, np.arange(flat.size + 1))).tocsr()


def pool_grid(segments: Integers, grid: Floats) -> Floats:
    """(segments, channels) means of a (rows, columns, channels) grid that is stretched over the photo."""
    down, across = (
        sparse.csr_array(interpolation(pixels, cells))
        for pixels, cells in zip(segments.shape, grid.shape, strict=False)
    )
    shares = pooling(segments) @ sparse.kron(down, across, "csr")
    return np.asarray(shares @ grid.reshape(-1, grid.shape[2]).astype(np.float32))


def segment_cosines(segments: Integers, features: Floats) -> Floats:
    """(segments, segments) cosines between the segments' means of (rows, columns, channels) features."""
    described = pool_grid(segments, features)
    described /= np.maximum(np.linalg.norm(described, axis=1, keepdims=True), 1e-9)
    return np.asarray(described @ described.T)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Class scores, regions and candidate objects of one photo.

    Attributes:
        shape: the photo's (height, width).
        scores: (rows, columns, classes) probabilities, on an even grid over the photo.
        regions: its segments.
        segment_scores: (segments, classes) means of `scores`.
        candidates: boxes that may be objects.
        classes: (candidates,) their class indices.
        detected: (candidates,) whether each came from a detector, rather than from `scores`.
        sought: (classes,) whether a detector looked for the class, so that having no box means something.
        shapes: (candidates, side, side) probability that each part of a box is its object.
        coverage: (candidates, segments) means of `shapes`.
    """

    shape: tuple[int, int]
    scores: Floats
    regions: Regions
    segment_scores: Floats
    candidates: Objects
    classes: Integers
    detected: Flags
    sought: Flags
    shapes: Floats
    coverage: Floats

    @property
    def blur(self) -> float:
        """How far the networks had to enlarge the photo: 0 from 256 pixels up, 1 at 96 and below."""
        return float(np.clip(np.log(256 / max(self.shape)) / np.log(256 / 96), 0, 1))
