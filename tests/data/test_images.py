import numpy as np
import pytest
import torch
from PIL import Image, ImageCms

from sceneparse.data import images
from sceneparse.data.files import rebuilding
from sceneparse.data.images import find_images, image_shape, read_image, read_preview

# Four flat quarters, which lossy formats keep and every turn or flip changes.
CLEAN = np.array([[(200, 30, 30), (30, 200, 30)], [(30, 30, 200), (220, 220, 40)]], np.uint8)
CLEAN = CLEAN.repeat(32, 0).repeat(48, 1)
GREY = CLEAN[..., 0]
# How a camera stores the upright photo under each EXIF orientation.
STORED = {
    1: CLEAN,
    2: CLEAN[:, ::-1],
    3: CLEAN[::-1, ::-1],
    4: CLEAN[::-1],
    5: CLEAN.transpose(1, 0, 2),
    6: np.rot90(CLEAN),
    7: CLEAN[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(CLEAN, -1),
}


def assert_like(found, expected, tolerance=0):
    expected = np.dstack([expected] * 3) if expected.ndim == 2 else expected
    assert (found.shape, found.dtype) == (expected.shape, np.uint8)
    assert np.abs(found.astype(int) - expected).mean() <= tolerance


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "heic"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation(tmp_path, suffix, orientation):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    options = {} if suffix == "tiff" else {"quality": 95}
    Image.fromarray(STORED[orientation]).save(path, exif=exif.tobytes(), **options)
    assert image_shape(path) == CLEAN.shape[:2]
    assert_like(read_image(path), CLEAN, 3)
    assert_like(read_image(Image.open(path)), CLEAN, 3)
    assert_like(np.array(read_preview(path, 48)), CLEAN[::2, ::2], 6)


@pytest.mark.parametrize(
    ("name", "picture", "expected", "tolerance"),
    [
        ("grey.png", Image.fromarray(GREY), GREY, 0),
        ("grey alpha.png", Image.fromarray(GREY).convert("LA"), GREY, 0),
        ("bilevel.png", Image.fromarray(GREY > 99), (GREY > 99) * np.uint8(255), 0),
        ("palette.gif", Image.fromarray(CLEAN).quantize(4), CLEAN, 0),
        ("palette.PNG", Image.fromarray(CLEAN).quantize(4), CLEAN, 0),
        ("été à Nîmes.png", Image.fromarray(CLEAN).convert("RGBA"), CLEAN, 0),
        ("clear.png", Image.new("RGBA", (96, 64)), np.full_like(CLEAN, 255), 0),
        ("cmyk.JPG", Image.fromarray(CLEAN).convert("CMYK"), CLEAN, 3),
        ("cmyk.tif", Image.fromarray(CLEAN).convert("CMYK"), CLEAN, 0),
        ("16.png", Image.fromarray(GREY * np.uint16(257)), GREY, 0),
        ("16.tiff", Image.fromarray((GREY * np.uint16(257)).astype(">u2")), GREY, 0),
        ("float.tiff", Image.fromarray(GREY / np.float32(255)), GREY, 0),
        ("a.bmp", Image.fromarray(CLEAN), CLEAN, 0),
        ("dot.png", Image.fromarray(CLEAN[:1, :1]), CLEAN[:1, :1], 0),
        ("panorama.png", Image.fromarray(np.tile(GREY[:2], 400)), np.tile(GREY[:2], 400), 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_file_forms(tmp_path, name, picture, expected, tolerance):
    picture.save(tmp_path / name)
    assert find_images(tmp_path) == [tmp_path / name]
    assert_like(read_image(tmp_path / name), expected, tolerance)


def test_sixteen_bit_colour(tmp_path):
    pytest.importorskip("tifffile").imwrite(tmp_path / "a.tif", CLEAN * np.uint16(257), photometric="rgb")
    assert_like(read_image(tmp_path / "a.tif"), CLEAN)


def test_cmyk_with_the_profile_of_its_rgb_original(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(CLEAN).convert("CMYK").save(tmp_path / "a.tif", icc_profile=profile)
    assert_like(read_image(tmp_path / "a.tif"), CLEAN)


@pytest.mark.parametrize(
    "array",
    [
        CLEAN,
        np.asfortranarray(CLEAN),
        CLEAN.astype(np.int64),
        CLEAN * np.uint16(257),
        CLEAN / 255,
        CLEAN.astype(np.float32),
        CLEAN.transpose(2, 0, 1),
        np.dstack([CLEAN, np.full_like(GREY, 255)]),
        torch.tensor(CLEAN),
        torch.tensor(CLEAN).permute(2, 0, 1),
        (torch.tensor(CLEAN).permute(2, 0, 1)[None] / 255).requires_grad_(),
    ],
    ids=lambda array: f"{type(array).__name__} {array.dtype} {tuple(array.shape)}",
)
def test_arrays_and_tensors(array):
    assert_like(read_image(array), CLEAN)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((0, 4, 3)), "shape"),
        (np.zeros((2, 8, 8, 3)), "shape"),
        (None, "shape"),
        (CLEAN / 64 - 2, "normalised"),
        (CLEAN * np.nan, "nan"),
    ],
)
def test_bad_arrays(array, cause):
    with pytest.raises(ValueError, match=cause):
        read_image(array)


@pytest.mark.parametrize("kept", [0, 10, 700])
def test_broken_files_are_named(tmp_path, kept):
    path = tmp_path / "cut.jpg"
    Image.fromarray(CLEAN).save(path, quality=100)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"cut\.jpg: "):
        read_image(path)


@pytest.mark.filterwarnings("error")
def test_a_hundred_megapixels_open_and_more_than_the_limit_do_not(tmp_path):
    for name, side in (("large.pgm", 10_000), ("over.pgm", 13_300), ("far over.pgm", 60_000)):
        (tmp_path / name).write_bytes(b"P5 %d %d 255 " % (side, side))
    assert image_shape(tmp_path / "large.pgm") == (10_000, 10_000)
    for name in ("over.pgm", "far over.pgm"):
        with pytest.raises(ValueError, match=f"limit of {images.MAX_PIXELS:,}"):
            read_image(tmp_path / name)


def test_only_photos_are_found(tmp_path):
    photos = ["a.JPG", "b.png", "face_mask.png", "masks/surgical.png", "sub folder/c.jpeg"]
    others = ["a.mask.png", "a.overlay.png", "a.txt", "._a.JPG", ".git/x.png", "__MACOSX/a.jpg"]
    others += ["masks/b.png", "sub folder/c_mask.png"]
    with rebuilding(tmp_path / "review", "report") as folder:
        (folder / "1.jpg").touch()
    for name in photos + others:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub folder" / "loop").symlink_to(tmp_path)
    assert find_images(tmp_path) == [tmp_path / name for name in photos]
