import gzip
import itertools
import time

import numpy as np
import pytest

import sceneparse.graph as sg

# P(a) P(b | a), with b's scope listed out of order in a third, constant factor.
MODEL = "BAYES\n2\n2 3\n3\n1 0\n2 0 1\n2 1 0\n\n2\n0.25 0.75\n6\n1 0 0 2e-1 3E-1 .5\n6\n1 1 1 1 1 1\n"
JOINT = np.array([[0.25, 0, 0], [0.15, 0.225, 0.375]])


def save(folder, content, name="model.uai"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def values(graph):
    return np.array([graph.value(labels) for labels in itertools.product(*map(range, graph.num_labels))])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.uai", MODEL),
        ("windows.uai", "\ufeff" + MODEL.replace("\n", "\r\n")),
        ("one_line.uai", MODEL.replace("\n", "\t").strip().replace("BAYES", "markov")),
        ("commented.uai", "# Größe\n" + MODEL.replace("\n", " # note\n")),
        ("model.uai.gz", gzip.compress(MODEL.encode())),
    ],
)
def test_reads_files_as_people_save_them(tmp_path, name, content):
    np.testing.assert_allclose(np.exp(values(sg.read_uai(save(tmp_path, content, name)))), JOINT.ravel())


def test_zeros_lone_variables_and_single_labels_give_proper_marginals(tmp_path):
    path = save(tmp_path, "MARKOV 4 2 1 3 2 3 2 0 1 0 2 3 0 2 1e-100 0 1 7 4 0 1 1e101 0")
    result = sg.marginals(sg.read_uai(path))
    np.testing.assert_allclose(result.marginals.flat, [1, 0, 1, 1 / 3, 1 / 3, 1 / 3, 0, 1], atol=1e-12)
    assert result.log_z == pytest.approx(np.log(10 * 7 * 3))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "MARKOV or BAYES, but the file ends"),
        ("2 2 2", 'MARKOV or BAYES, but found "2"'),
        (MODEL.encode("utf-16"), "not ASCII"),
        (gzip.compress(MODEL.encode(), mtime=0), "not ASCII"),
        (MODEL[:-4], "line 14: expected entry 4 of factor 2.*the file ends"),
        (MODEL + "1", "nothing after the last table"),
        (MODEL.replace("0.25", "nan"), 'line 10: .* found "nan"'),
        (MODEL.replace("0.25", "inf"), 'found "inf"'),
        (MODEL.replace("0.25", "-0.25"), "not below 0"),
        (MODEL.replace("0.25", "-1e-999"), "not below 0"),
        (MODEL.replace("0.25", "0,25"), 'found "0,25"'),
        (MODEL.replace("0.25", "1e+-3"), "finite number"),
        (MODEL.replace("2 0 1", "2 0 0"), "variable 0 is repeated"),
        (MODEL.replace("2 0 1", "2 0 2"), "variable of factor 1, a whole number from 0 to 1"),
        (MODEL.replace("2 0 1", "2 0 -1"), "variable of factor 1"),
        (MODEL.replace("2 3", "2 0"), "label count of variable 1"),
        (MODEL.replace("\n6\n", "\n5\n"), "table size of factor 1, which must be 6"),
        ("MARKOV 0 1 1 0", "scope size"),
        ("MARKOV 99999999999999999999999", "number of variables"),
        ("MARKOV 30000000 2 2", "the file ends"),
        ("MARKOV 1 2 30000000 1 0", "the file ends"),
        ("MARKOV 2 16000 16000 1 2 0 1 256000000 1", "the file ends"),
        ("MARKOV 100" + " 1000000" * 100 + " 0", "labels in all"),
        ("MARKOV 70" + " 2" * 70 + " 1 70 " + " ".join(map(str, range(70))), "entries in all"),
        ("MARKOV " + "1" * 5000, "at most 2048 characters"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_bad_files_are_refused_by_name_and_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"model.uai: .*{cause}"):
        sg.read_uai(save(tmp_path, content))


@pytest.mark.parametrize(
    "content",
    [
        MODEL.encode(),
        gzip.compress(MODEL.encode())[:-12],
        gzip.compress(MODEL.encode())[:12] + b"\xff" * 40,
        gzip.compress(b"MARKOV") + gzip.compress(b" " * 2**20) * 4000,
    ],
    ids=["not zipped", "truncated", "corrupt", "4 GB of spaces"],
)
def test_bad_archives_are_refused_quickly(tmp_path, content):
    start = time.process_time()
    with pytest.raises(ValueError, match=r"model\.uai\.gz: "):
        sg.read_uai(save(tmp_path, content, "model.uai.gz"))
    assert time.process_time() - start < 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [-1, -1]),
        ("0", [-1, -1]),
        ("1\n0", [-1, -1]),
        ("1 1 2", [-1, 2]),
        ("1\n1 1 2", [-1, 2]),
        ("2 1 1 0 1", [1, 1]),
        ("1\n2 1 1 1 1\n", [-1, 1]),
    ],
)
def test_both_forms_of_evidence(tmp_path, text, expected):
    graph = sg.read_uai(save(tmp_path, MODEL))
    assert sg.read_evidence(save(tmp_path, text, "e.evid"), graph).tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 0", "no variable 2"),
        ("1 0 2", "labels 0 to 1"),
        ("2 1 0 1 2", "both 0 and 2"),
        ("2 0 1", "expected 2 pairs"),
        ("2\n1 0 1\n1 0 0", "one set of observations"),
        ("1 0 -1", 'found "-1"'),
        ("0 " * 100, "more observations"),
    ],
)
def test_bad_evidence(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"e.evid: .*{cause}"):
        sg.read_evidence(save(tmp_path, text, "e.evid"), sg.read_uai(save(tmp_path, MODEL)))


@pytest.mark.parametrize("name", ["out.uai", "out.uai.gz"])
def test_written_files_keep_tiny_and_huge_values(tmp_path, name):
    graph = sg.FactorGraph()
    a, b, c = graph.add_variables(3)
    graph.add_unaries([a, b], [[-25, -720], [5000, -np.inf]])
    graph.add_potts([a, c], 1e4)
    graph.add_cardinality([a, b, c], [0, -1e-3, 2, -3])
    sg.write_uai(graph, tmp_path / name)
    np.testing.assert_allclose(values(sg.read_uai(tmp_path / name)), values(graph), rtol=1e-12)


def test_writes_bayesian_networks(tmp_path):
    graph = sg.read_uai(save(tmp_path, "BAYES 2 3 2 2 2 1 0 1 1 6 .2 .2 .6 .3 .3 .4 2 .9 .1"))
    sg.write_uai(graph, tmp_path / "out.uai", bayes=True)
    words = (tmp_path / "out.uai").read_text().split()
    assert words[:10] == ["BAYES", "2", "3", "2", "2", "2", "1", "0", "1", "1"]
    np.testing.assert_allclose(np.array(words[10:], float), [6, 0.2, 0.2, 0.6, 0.3, 0.3, 0.4, 2, 0.9, 0.1])


def test_a_refused_graph_leaves_the_old_file(tmp_path):
    path = save(tmp_path, MODEL)
    wide, cyclic, improper = sg.FactorGraph(), sg.FactorGraph(), sg.FactorGraph()
    wide.add_cardinality(wide.add_variables(40), 0)
    cyclic.add_variables(2)
    cyclic.add_tables([[0, 1], [1, 0]], np.log(0.5))
    improper.add_variables(1)
    for graph, cause in [(wide, "at most"), (cyclic, "own ancestor"), (improper, "sums to 2")]:
        with pytest.raises(ValueError, match=cause):
            sg.write_uai(graph, path, bayes=True)
    assert path.read_text() == MODEL
    assert list(tmp_path.iterdir()) == [path]
