import numpy as np
import pytest
from scipy.stats import entropy

from sceneparse.graph.questions import information, most_informative


def test_information_equals_its_definition():
    random = np.random.default_rng(0)
    beliefs, channel = random.dirichlet([0.3] * 5, 300), random.dirichlet([0.5] * 7, 5)
    joint = beliefs[:, :, None] * channel
    apart = beliefs[:, :, None] * joint.sum(1, keepdims=True)
    expected = entropy(joint.reshape(300, -1), apart.reshape(300, -1), base=2, axis=1)
    np.testing.assert_allclose(information(beliefs, channel), expected, atol=1e-5)
    np.testing.assert_allclose(information(beliefs), entropy(beliefs, base=2, axis=1), atol=1e-5)


def test_a_doubt_that_the_answerer_cannot_settle_is_not_worth_asking():
    beliefs = [[0.5, 0.5, 0], [0.9, 0, 0.1]]
    confuses_first_two = [[1, 0], [1, 0], [0, 1]]
    assert most_informative(information(beliefs)) == [0]
    assert most_informative(information(beliefs, confuses_first_two), 2, least=1e-4) == [1]


def test_a_batch_avoids_twins_and_stops_when_nothing_is_left():
    twins = np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
    assert most_informative([1, 0.9, 0.5], 2) == [0, 1]
    assert most_informative([1, 0.9, 0.5], 3, least=0.1, similarity=twins.__getitem__) == [0, 2]
    assert most_informative([]) == most_informative([0, 0]) == []


@pytest.mark.parametrize("beliefs", [[0.5, 0.5], [[0.5, 0.6]], [[1.5, -0.5]], [[np.nan, 1]]])
def test_beliefs_must_be_distributions(beliefs):
    with pytest.raises(ValueError, match="beliefs must be"):
        information(beliefs)
