import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import dirichlet, entropy

from sceneparse.graph.questions import information
from sceneparse.pursuit.annocells import SIDES, WINDOWS, Annobits
from sceneparse.pursuit.answers import Dirichlets, Trust, Verdicts, chances_by_name, dirichlet_log_density
from sceneparse.pursuit.model import Model
from sceneparse.pursuit.scoring import calibrate, calibration_error
from sceneparse.pursuit.world import World

WORLD = World.load()


def test_there_are_1036_annocells_in_four_levels():
    sides, counts = np.unique(SIDES, return_counts=True)
    assert dict(zip(sides, counts, strict=True)) == {1: 1, 1 / 2: 25, 1 / 4: 169, 1 / 8: 841}
    assert len(np.unique(WINDOWS, axis=0)) == 1036
    assert (WINDOWS.min(), WINDOWS.max()) == (0, 1)


def test_a_windows_state_is_its_categories_and_their_mean_size():
    states = Annobits(3, 1.0, (0.15, 0.3)).states([0, 2], [[0.1, 0.1, 0.2, 0.2], [0.55, 0.6, 0.85, 0.7]])
    whole, top_left, bottom_right, top_right = states[[0, 1, 25, 5]]
    assert (whole, top_left, bottom_right, top_right) == (0b101 * 3 + 1, 0b001 * 3 + 1, 0b100 * 3 + 2, 0)


def test_the_dirichlet_density_matches_scipy():
    alphas, point = np.array([[0.3, 2, 5], [1, 1, 0.5]]), np.array([0.2, 0.3, 0.5])
    np.testing.assert_allclose(
        dirichlet_log_density(alphas, point), [dirichlet.logpdf(point, a) for a in alphas]
    )


def test_fitting_recovers_the_dirichlets_and_survives_an_unseen_subset():
    random = np.random.default_rng(0)
    true = Dirichlets(random.uniform(0.4, 3, (4, 3)), random.uniform(0.4, 3, (2, 2)))
    states = random.integers(6, size=30000)
    fitted = Dirichlets.fit(Annobits(2, 1.0, (0.5,)), true.sample(states, random), states)
    np.testing.assert_allclose(fitted.categories[:3], true.categories[:3], rtol=0.06)
    np.testing.assert_allclose(fitted.scales, true.scales, rtol=0.06)
    assert fitted.categories[3].argmin() == 2


def test_the_channel_gives_the_mutual_information_of_the_continuous_answers():
    dirichlets, random = Model.load().dirichlets, np.random.default_rng(0)
    beliefs = random.dirichlet([0.03] * len(dirichlets.channel), 8) / 2
    beliefs[:, 0] += 0.5
    for belief, bits in zip(beliefs, information(beliefs, dirichlets.channel), strict=True):
        answers = dirichlets.sample(random.choice(len(belief), 5000, p=belief), random)
        after = softmax(dirichlets.log_likelihood(answers) + np.log(belief + 1e-300), 1)
        assert bits == pytest.approx(
            entropy(belief, base=2) - entropy(after, base=2, axis=1).mean(), rel=0.12
        )


def test_verdicts_count_each_disagreement_once():
    values = Verdicts(WORLD, 0.1).log_likelihood(["plate", "Forks"])[:: WORLD.annobits.scales]
    np.testing.assert_allclose(np.exp(values[[0b1001, 0b0001, 0b0110]]), [0.9**4, 0.9**3 * 0.1, 0.1**4])


@pytest.mark.parametrize("answer", [["cat"], {"glass": 1.5}, {"glass": np.nan}, None, True])
def test_a_senseless_answer_is_refused(answer):
    with pytest.raises(ValueError, match=r"not one of|between 0 and 1|an answer is"):
        chances_by_name(WORLD, answer)


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    chances = random.uniform(0.02, 0.98, 20000)
    right, shares = random.random(20000) < chances, Trust(slope=2, offset=1).calibrated(chances)
    trust = calibrate(Trust(), shares, right)
    assert (trust.slope, trust.offset) == pytest.approx((0.5, -0.5), abs=0.05)
    assert calibration_error(shares, right) > 0.1 > 0.02 > calibration_error(trust.calibrated(shares), right)
    assert calibration_error(np.array([0.05, 0.9, 0.9, 0.3]), np.array([1, 1, 0, 0])) == pytest.approx(
        1.1 / 3
    )
