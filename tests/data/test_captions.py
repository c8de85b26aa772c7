import json
import unicodedata

import pytest

from sceneparse.data.captions import read_captions, read_sidecar
from sceneparse.data.matching import match_captions

CAFE, DOGS, SIGN = "A café, with a cat.", "Two dogs; one sleeps.", 'A "stop" sign.'
CLEAN = {"é 1.jpg": [CAFE, DOGS], "sub/2.jpg": [SIGN]}
ROWS = [(name, caption) for name, captions in CLEAN.items() for caption in captions]


def table(delimiter=",", header=("file_name", "caption"), rows=ROWS):
    def cell(text):
        return '"' + text.replace('"', '""') + '"' if delimiter in text or '"' in text else text

    return "".join(delimiter.join(map(cell, row)) + "\n" for row in [header, *rows])


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


COCO = {
    "images": [{"id": 7, "file_name": "é 1.jpg"}, {"id": 90, "file_name": "sub/2.jpg"}],
    "annotations": [
        {"image_id": number, "caption": row[1]} for number, row in zip((7, 7, 90), ROWS, strict=True)
    ],
}
FORMS = {
    "plain.csv": table(),
    "semicolons.csv": table(";"),
    "excel hint.csv": "sep=;\n" + table(";"),
    "tabs.tsv": table("\t"),
    "tabs.txt": table("\t"),
    "header case.CSV": table(header=(" File Name", "CAPTION ")),
    "flickr.txt": table(header=("image", "text")),
    "blank rows.csv": "\n" + table().replace("\n", "\n,\n\n"),
    "title.csv": "Holiday photos, 2024,,\n,,\n" + table(),
    "spare columns.csv": table(
        header=("", "caption", "file_name", ""), rows=[("1", c, n, "") for n, c in ROWS]
    ),
    "wide.csv": table(
        header=("file_name", "caption 1", "caption 2"), rows=[(n, *c) for n, c in CLEAN.items()]
    ),
    "pandas.csv": table(header=("file_name", "captions"), rows=[(n, repr(c)) for n, c in CLEAN.items()]),
    "row numbers.csv": table(header=("#", "file_name", "text"), rows=[("1", *row) for row in ROWS]) + "4,,\n",
    "joined.csv": table(rows=ROWS[:1]) + table(rows=ROWS[1:]),
    "backslashes.csv": table().replace("/", "\\"),
    "caption.jsonl": lines({"file_name": name, "caption": caption} for name, caption in ROWS),
    "captions.jsonl": lines({"file_name": name, "captions": said} for name, said in CLEAN.items()) + "\n",
    "lines.json": lines({"file_name": name, "text": caption} for name, caption in ROWS),
    "list.json": json.dumps([{"file_name": name, "caption": caption} for name, caption in ROWS], indent=1),
    "mapping.json": json.dumps(CLEAN),
    "coco.json": json.dumps(COCO, indent=1, ensure_ascii=False),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_in_every_encoding_gives_the_clean_result(tmp_path, name):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        for ending in ("\n", "\r\n"):
            (tmp_path / name).write_bytes(FORMS[name].replace("\n", ending).encode(encoding))
            assert {key: photo.captions for key, photo in read_captions(tmp_path / name).items()} == CLEAN


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "a.jpg,A cat.\n", "no header row"),
        ("a.csv", "title\nfile_name,caption\na.jpg,A cat, asleep.\n", "line 3: more cells than the header"),
        ("a.csv", 'file_name,caption\na.jpg,"A cat.\nb.jpg,A dog.\n', "line 2: .* quote unmatched"),
        ("a.csv", "file_name,caption\n,A cat.\n", "line 2 has no file_name"),
        ("a.jsonl", '{"file_name": "a.jpg", "text": "A cat."}\n{"file_name": \n', "not valid JSON.* line 3"),
        ("a.jsonl", '{"file_name": "a.jpg", "text": ""}\n\n{"text": "A cat."}\n', "line 3 has no file_name"),
        ("a.jsonl", '{"file_name": "a.jpg", "text": 3}\n', "must be text"),
        ("a.jsonl", '{"file_name": "a.jpg", "label": "cat"}\n', "no row has a caption"),
        ("a.json", '{"images": [], "annotations": [{"image_id": 1}]}', "not a COCO captions file"),
        ("a.xlsx", "PK", "save this table as CSV"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        read_captions(tmp_path / name)


def test_sidecars(tmp_path):
    path = tmp_path / "a.txt"
    assert read_sidecar(path) == ()
    path.write_bytes(f" {CAFE}\r\n\r\n2 dogs".encode("utf-16"))
    assert read_sidecar(path) == (CAFE, "2 dogs")
    path.write_text("0 0.5 0.5 0.25 1e-1\n")
    assert read_sidecar(path) == ()


def matched(tmp_path, written, names):
    (tmp_path / "c.jsonl").write_text(json.dumps({"file_name": written, "text": "A cat."}))
    photos = {tmp_path / "photos" / name: name for name in names}
    return [photos[path] for path in match_captions([tmp_path / "c.jsonl"], photos)]


@pytest.mark.parametrize(
    "written",
    [
        "cats/Été.JPG",
        "photos/cats/Été.JPG",
        "./cats/Été.JPG",
        "Été.JPG",
        "été.jpg",
        "Été",
        unicodedata.normalize("NFD", "cats/Été.JPG"),
        "C:\\Users\\me\\cats\\Été.JPG",
    ],
)
def test_names_as_people_write_them(tmp_path, written):
    assert matched(tmp_path, written, ["cats/Été.JPG", "dogs/1.jpg"]) == ["cats/Été.JPG"]


def test_the_closest_name_wins_and_a_tie_is_refused(tmp_path):
    assert matched(tmp_path, "1.jpg", ["1.jpg", "a/1.jpg", "1.JPG", "1.png"]) == ["1.jpg"]
    with pytest.raises(ValueError, match=r"1\.jpg could be any of"):
        matched(tmp_path, "1.jpg", ["a/1.jpg", "b/1.jpg"])


def test_a_caption_of_another_folder_is_reported_and_not_used(tmp_path, caplog):
    assert matched(tmp_path, "dogs/1.jpg", ["cats/1.jpg", "1.jpg"]) == []
    assert "captions that match no photo: 1 (dogs/1.jpg)" in caplog.text
