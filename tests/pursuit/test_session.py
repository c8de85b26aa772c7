from dataclasses import replace

import numpy as np
import pytest

from sceneparse.pursuit import Pursuit, PursuitOptions, StopAsking
from sceneparse.pursuit.annocells import similarities
from sceneparse.pursuit.answers import Trust, Verdicts
from sceneparse.pursuit.model import Model
from sceneparse.pursuit.simulation import SHAPE, simulate
from sceneparse.report.pursuit_tables import PursuitReport
from sceneparse.report.pursuit_trials import ALL, BRIEF, PURSUIT, RANDOM, on_simulated_scenes
from sceneparse.scene.description import Description, Mention
from sceneparse.scene.objects import box_iou

MODEL = Model.load()
WORLD = MODEL.prior.world
SCENE = simulate(WORLD, np.random.default_rng(3))
STATES = WORLD.annobits.states(WORLD.indices(SCENE.objects.labels), SCENE.objects.xyxy / max(SHAPE))


def oracle(question):
    return WORLD.names[WORLD.annobits.subsets[STATES[question.annocell] // WORLD.annobits.scales]].tolist()


def start(description=None, trust=None, **options):
    verdicts = Verdicts(WORLD, trust=trust or Trust())
    return Pursuit(MODEL.prior, SHAPE, SCENE.table_log_odds, verdicts, PursuitOptions(**options), description)


def expected(scene, label):
    return scene.objects.scores[scene.objects.labels == label].sum()


def test_true_answers_find_the_objects_and_the_questions_then_stop():
    pursuit = start(least_bits=0.1)
    pursuit.run(oracle, 1036)
    scene, true = pursuit.scene(), SCENE.objects
    likely = scene.objects[scene.objects.scores > 0.5]
    hits = (box_iou(true.xyxy, likely.xyxy) >= 0.3) & (true.labels[:, None] == likely.labels)
    assert len(true) >= 4
    assert min(hits.any(0).mean(), hits.any(1).mean()) >= 0.7
    assert len(scene.queries) < 400
    assert scene.entropies[len(scene.queries)] < scene.entropies[0] / 10
    sides = [query.question.box[2] - query.question.box[0] for query in scene.queries]
    assert np.mean(sides[:10]) > np.mean(sides[-10:])

    # The homography takes each plate's place on the table back to its box.
    plates = (scene.objects.labels == "plate") & (scene.objects.scores > 0.5)
    seen = np.column_stack([scene.places[plates], np.ones(plates.sum())]) @ scene.table.homography.T
    pixels, boxes = seen[:, :2] / seen[:, 2:], scene.objects.xyxy[plates]
    assert plates.any()
    assert ((boxes[:, :2] < pixels) & (pixels < boxes[:, 2:])).all()


def test_pursuit_beats_random_order_and_the_classifiers_alone(tmp_path):
    report = PursuitReport(on_simulated_scenes(MODEL, 3, BRIEF, seed=1), WORLD.names.tolist())
    ours = report.mean_precision((PURSUIT, 140))[0]
    assert ours > 0.8 * report.mean_precision(ALL)[0]
    assert ours > 0.1 + max(report.mean_precision(m)[0] for m in ((RANDOM, 140), ("classifiers alone", None)))
    assert "all 1,036" in str(report)
    report.write_charts(tmp_path)
    assert (tmp_path / "questions.png").is_file()


def test_a_caption_informs_the_posterior_before_any_question():
    mentions = (
        Mention("bottle", 0, 0, 13, "three bottles", 3, exact=True),
        Mention("glass", 0, 18, 28, "no glasses", 0, negated=True),
    )
    before, after = start().scene(), start(Description(("three bottles and no glasses",), mentions)).scene()
    assert expected(after, "bottle") > 1.5 * expected(before, "bottle")
    assert expected(after, "glass") < expected(before, "glass") / 2


def test_a_seed_fixes_the_result_at_any_thread_count():
    results = []
    for seed, threads in ((0, 1), (0, 3), (1, 1)):
        pursuit = start(seed=seed, threads=threads, effort=0.2)
        pursuit.run(oracle, 10)
        results.append(pursuit.scene().to_json())
    assert results[0] == results[1] != results[2]


def test_a_batch_spreads_out():
    cells = [question.annocell for question in start().ask(6)]
    assert len(set(cells)) == 6
    assert np.triu(similarities()[np.ix_(cells, cells)], 1).max() < 0.7


def test_redundant_answers_count_for_less():
    def bottles(trust):
        pursuit = start(trust=trust)
        for annocell in (110, 111, 123, 124):
            pursuit.tell(pursuit.question(annocell), {"bottle": 0.8})
        return expected(pursuit.scene(), "bottle")

    assert bottles(Trust()) > bottles(replace(Trust(), redundancy=3)) + 0.2


def test_a_refused_answer_or_a_stop_loses_nothing():
    pursuit = start(effort=0.2)
    [question] = pursuit.ask()
    with pytest.raises(ValueError, match="'cat' is not one of"):
        pursuit.tell(question, ["cat"])
    pursuit.tell(question, ["cup"])
    with pytest.raises(ValueError, match="already answered"):
        pursuit.tell(question, [])

    def tired(_):
        raise StopAsking

    pursuit.run(tired, 5)
    assert [query.answer["glass"] for query in pursuit.scene().queries] == [1]


def test_no_table_means_no_questions_and_no_objects():
    pursuit = Pursuit(MODEL.prior, SHAPE, None, Verdicts(WORLD))
    assert pursuit.ask() == []
    content = pursuit.scene().to_json()
    assert (content["table"], content["objects"], content["queries"]) == (None, [], [])


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2)])
def test_any_shape_of_photo_works(shape):
    pursuit = Pursuit(MODEL.prior, shape, np.zeros((29, 29)), Verdicts(WORLD), PursuitOptions(effort=0.1))
    pursuit.run(lambda _: ["plate"], 3)
    assert (pursuit.scene().objects.xyxy <= np.tile(shape[::-1], 2) + 1e-9).all()
