"""The closed forms of the error field against sampling."""

import numpy as np
import pytest

from sceneparse.holistic import errors
from sceneparse.holistic.errors import Errors

ODDS = np.array([2.0, 1.0, -1.0, -4.0, 0.5])
REGION = np.array([0.5, 0.3, 0.2, 0, 0])


@pytest.fixture
def field():
    directions = np.random.default_rng(0).normal(size=(5, 3)) + 2
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return Errors.untold(directions @ directions.T, np.array([[1, 1, 0, 0, 0.5]]))


@pytest.mark.parametrize("answer", [False, True])
def test_an_answer_gives_the_moments_of_the_draws_that_agree_with_it(field, answer):
    random = np.random.default_rng(1)
    draws = random.multivariate_normal(field.mean, field.covariance, 400_000)
    agree = ((ODDS + draws) @ REGION + random.normal(0, errors._ANSWER, len(draws)) > 0) == answer
    outlook, told = field.outlook(REGION[None], ODDS), field.told(REGION, ODDS, answer)
    assert outlook.chances[int(answer), 0] == pytest.approx(agree.mean(), abs=0.005)
    for mean in (outlook.shifts[int(answer), 0], told.mean):
        np.testing.assert_allclose(mean, draws[agree].mean(0), atol=0.04)
    np.testing.assert_allclose(outlook.spreads[int(answer), 0], draws[agree].std(0), atol=0.04)
    np.testing.assert_allclose(told.covariance, np.cov(draws[agree].T), atol=0.2)


def test_an_answer_is_honoured_against_any_odds_and_after_its_opposite(field):
    for answer in [False, True] * 10:
        field = field.told(REGION, 5 * ODDS + field.mean, answer)
        assert (REGION @ (5 * ODDS + field.mean)) * (1 if answer else -1) > 0.99
