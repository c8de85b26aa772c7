import json

import pytest

from sceneparse.scene.vocabulary import Vocabulary

VOC = """background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike
person pottedplant sheep sofa train tvmonitor"""
RESPELLED = {
    "airplane": "aeroplane",
    "couch": "sofa",
    "dining table": "diningtable",
    "motorcycle": "motorbike",
    "potted plant": "pottedplant",
    "tv": "tvmonitor",
}


def load(tmp_path, content):
    (tmp_path / "classes.txt").write_bytes(content)
    return Vocabulary.load(tmp_path / "classes.txt")


def test_exactly_the_voc_classes_map_between_the_shipped_vocabularies():
    voc, coco = Vocabulary.load("voc20"), Vocabulary.load("coco80")
    assert voc.names == tuple(VOC.split())
    assert len(coco) == 81
    mapped = {name: voc.names[index] for name in coco.names if (index := voc.find(name))}
    assert len(mapped) == 20
    assert {name: other for name, other in mapped.items() if name != other} == RESPELLED
    assert all(coco.names[coco.find(other)] == name for name, other in mapped.items())


@pytest.mark.parametrize(
    "content",
    [
        b"zebra\nfire hydrant: plug, pump",
        b"\xef\xbb\xbfzebra\r\n\r\nfire hydrant :plug,pump,\r\n",
        b"_background_\n# mine\n  zebra:\t\rfire hydrant: plug; pump\n\n",
    ],
)
def test_class_files_as_people_save_them(tmp_path, content):
    assert load(tmp_path, content) == Vocabulary({"zebra": [], "fire hydrant": ["plug", "pump"]})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "no classes"),
        (b"cat\nCat", "listed twice"),
        (b"cat: pet\ndog: pet", "'pet' is a word for both 'cat' and 'dog'"),
        (b"cat\nbackground", "always class 0"),
        (b"cat, dog", "line 1"),
        (b"0: cat", "line 1"),
        (b": kitten", "no name"),
        (b"PK\3\4\24\0\0\0", "line 1"),
        pytest.param(b"".join(b"c%d\n" % i for i in range(255)), "more than 254", id="too many"),
    ],
)
def test_bad_class_files_name_the_file_and_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=rf"classes\.txt: .*{cause}"):
        load(tmp_path, content)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_class_file_as_windows_saves_it(tmp_path, encoding):
    saved = load(tmp_path, "crêpe: galette\r\ncat\r\n".encode(encoding))
    assert saved == Vocabulary({"crêpe": ["galette"], "cat": []})


def test_plurals_are_automatic():
    names = ["wolf", "knife", "berry", "box", "cactus", "snowman", "tomato", "bunch of keys", "grapes"]
    forms = [
        "wolves",
        "knives",
        "berries",
        "boxes",
        "cacti",
        "snowmen",
        "tomatoes",
        "bunches of keys",
        "grape",
    ]
    assert [Vocabulary(names).find(form) for form in forms] == list(range(1, 10))


def test_everyday_synonyms_yield_to_the_users_own_classes():
    vocabulary = Vocabulary({"Person": [], "child": ["kid"], "vehicle": ["car", "bus"]})
    found = [vocabulary.find(word) for word in ("women", "children", "kids", "taxi", "truck")]
    assert found == [1, 2, 2, 3, None]


def test_json_round_trip():
    vocabulary = Vocabulary.load("voc20")
    assert Vocabulary.from_json(json.loads(json.dumps(vocabulary.to_json()))).phrases == vocabulary.phrases
    with pytest.raises(ValueError, match="a vocabulary is a list"):
        Vocabulary.from_json(["cat"])
