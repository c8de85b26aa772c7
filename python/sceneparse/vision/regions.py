"""Segments that follow colour edges, and super-segments that follow the backbone's features."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from skimage.color import rgb2lab
from skimage.segmentation import slic

from sceneparse.scene.evidence import Regions, connected_parts, pooling, segment_cosines
from sceneparse.scene.objects import Floats, Integers, Pixels
from sceneparse.vision.runtime import resize, scaled_shape

RECIPE = "slic ward 1"

_SIZE = 224
_SEGMENTS = 400
_SUPER_SEGMENTS = 24
# The distances, in CIELAB and in cosine, that count as a clear edge.
_CLEAR_EDGE = (20.0, 0.2)


def find_regions(image: Pixels, features: Floats) -> Regions:
    """Cuts a photo into about 400 segments (SLIC), and groups them (Ward) by the backbone's features."""
    colours = rgb2lab(resize(image, scaled_shape(image.shape, _SIZE)).astype(np.float32) / 255)
    # slic scales the channels to [0, 1] together, so the compactness is scaled with them.
    compactness = 18 / max(float(np.ptp(colours)), 1)
    segments = slic(colours, _SEGMENTS, compactness, max_num_iter=4, convert2lab=False, start_label=0)
    count = int(segments.max()) + 1
    edges, lengths = _borders(segments, count)

    cosine = np.maximum(1 - segment_cosines(segments, features), 0)
    colour = pooling(segments) @ colours.reshape(-1, 3)
    first, second = edges.T
    contrasts = np.stack([np.linalg.norm(colour[first] - colour[second], axis=1), cosine[first, second]], 1)
    return Regions(
        segments.astype(np.int16),
        _group(cosine, edges),
        edges,
        (lengths / np.sqrt(segments.size / count)).astype(np.float32),
        (contrasts / _CLEAR_EDGE).astype(np.float32),
    )


def _borders(segments: Integers, count: int) -> tuple[Integers, Integers]:
    """The pairs of segments that touch, and along how many pixels."""
    first = np.concatenate([segments[:, :-1].ravel(), segments[:-1].ravel()])
    second = np.concatenate([segments[:, 1:].ravel(), segments[1:].ravel()])
    keys = (np.minimum(first, second) * count + np.maximum(first, second))[first != second]
    pairs, lengths = np.unique(keys, return_counts=True)
    return np.stack(np.divmod(pairs, count), 1).astype(np.int32), lengths


def _group(cosine: Floats, edges: Integers) -> Integers:
    """The connected parts of clusters of like segments."""
    if len(cosine) == 1:
        return np.zeros(1, dtype=np.int32)
    tree = hierarchy.ward(np.sqrt(squareform(cosine, checks=False)))
    return connected_parts(hierarchy.fcluster(tree, _SUPER_SEGMENTS, "maxclust"), edges)
