"""Synthetic training sets shaped like the holistic CRF, for the learning benchmarks."""

import numpy as np

from sceneparse.graph import Example, FactorGraph, Feature, grid_pairs

CLASSES = 21
# Each class has a weight for its score, bias, presence, boxes' bias and boxes' shape; a few more are shared.
SCORE, BIAS, PRESENCE, BOX, SHAPE = np.arange(5 * CLASSES).reshape(5, CLASSES)
SMOOTH, CONTRAST, LINK, BOX_SCORE, NEEDS_CLASS, BOX_NEEDS_CLASS, COUNT = 5 * CLASSES + np.arange(7)
NUM_WEIGHTS = COUNT + 1
# Roughly what training gives.
TRAINED = np.zeros(NUM_WEIGHTS)
TRAINED[SCORE], TRAINED[SHAPE], TRAINED[SMOOTH:] = 1, 0.5, [-1.2, 8.5, 1.2, 0.03, 0.2, 1, 6]
ON_WITHOUT = np.array([[0, 0], [-1, 0]])


def scene(seed, side=22, boxes=30, labels=None, weights=None):
    """A graph of side x side segments, their super-segments, boxes and classes, with its true labels."""
    rng = np.random.default_rng(seed)
    count = labels or int(rng.integers(3, 11))
    classes = np.r_[0, 1 + rng.permutation(CLASSES - 1)[: count - 1]]
    rows, columns = np.indices((side, side))

    corners = rng.integers(0, side - 2, (boxes, 2))
    ends = corners + rng.integers(3, side * 3 // 4, (boxes, 2))
    inside = (rows >= corners[:, :1, None]) & (rows < ends[:, :1, None])
    inside &= (columns >= corners[:, 1:, None]) & (columns < ends[:, 1:, None])
    box_class = rng.integers(1, count, boxes)
    box_on = rng.random(boxes) < 4 / boxes
    truth = np.zeros((side, side), int)
    for box in np.flatnonzero(box_on):
        truth[inside[box] & (rng.random(truth.shape) < 0.95)] = box_class[box]
    block = rows // 3 * -(-side // 3) + columns // 3
    votes = np.zeros((block.max() + 1, count))
    np.add.at(votes, (block, truth), 1)
    present = np.isin(np.arange(count), truth)

    graph = FactorGraph(weights)
    x = graph.add_variables((side, side), count)
    y = graph.add_variables(len(votes), count)
    b = graph.add_variables(boxes)
    z = graph.add_variables(count)
    noise = (
        rng.normal(size=(side, side, count)) + rng.normal(size=votes.shape)[block] + rng.normal(size=count)
    )
    scores = 2.5 * np.eye(count)[truth] + noise
    graph.add_unaries(x, Feature(scores, SCORE[classes]) + Feature(1, BIAS[classes]))
    graph.add_unaries(z, Feature(np.outer(present + rng.normal(size=count), [0, 1]), PRESENCE[classes, None]))
    box_scores = np.outer(100 * (2 * box_on + rng.normal(size=boxes)), [0, 1])  # Badly scaled on purpose.
    graph.add_unaries(b, Feature(box_scores, BOX_SCORE) + Feature([0, 1], BOX[classes[box_class], None]))

    pairs = np.concatenate([grid_pairs(x), np.stack([x[:-1, :-1], x[1:, 1:]], -1).reshape(-1, 2)])
    alike = np.exp(
        -np.abs(2 * np.diff(truth.ravel()[pairs]).ravel().clip(-1, 1) + rng.normal(size=len(pairs)))
    )
    graph.add_potts(pairs, Feature(1, SMOOTH) + Feature(alike, CONTRAST))
    graph.add_potts(np.stack([x, y[block]], -1), Feature(1, LINK))
    box, segment = np.nonzero(inside.reshape(boxes, -1))
    shape = Feature([[0, -0.5], [0, 0.5]], SHAPE[classes[box_class[box]], None, None])
    graph.add_label_switches(segment, b[box], box_class[box], shape)
    graph.add_label_switches(y[:, None], z, np.arange(count), Feature(ON_WITHOUT, NEEDS_CLASS))
    graph.add_tables(np.stack([b, z[box_class]], -1), Feature(ON_WITHOUT, BOX_NEEDS_CLASS))
    for label in range(1, min(count, 4)):
        own = box_class == label
        graph.add_cardinality(b[own], Feature(-np.abs(np.arange(own.sum() + 1) - box_on[own].sum()), COUNT))
    return graph, np.concatenate([truth.ravel(), votes.argmax(1), box_on, present])


def training_set(size, side=22, boxes=30, labels=None, unlabelled=0.0):
    """Examples, of which a share has labels for its boxes and classes only."""
    examples = []
    for seed in range(size):
        graph, truth = scene(seed, side, boxes, labels)
        if seed < unlabelled * size:
            truth[: side**2 + (-(-side // 3)) ** 2] = -1
        examples.append(Example(graph, truth))
    return examples
