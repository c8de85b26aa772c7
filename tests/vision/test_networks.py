"""Our faster use of the pretrained networks against stock `transformers`."""

import numpy as np
import pytest
import torch
from skimage import data
from transformers import AutoImageProcessor, DetrForObjectDetection

from sceneparse.vision import runtime
from sceneparse.vision.backbone import Backbone
from sceneparse.vision.detector import Detr


@pytest.mark.parametrize(
    ("dtype", "pixels", "chance"), [(torch.float32, 0.05, 1e-3), (torch.bfloat16, 4, 0.05)]
)
def test_the_detector_agrees_with_stock_transformers(monkeypatch, dtype, pixels, chance):
    monkeypatch.setattr(runtime, "fast_dtype", lambda _: dtype)
    image, detector = data.astronaut()[::2, ::2].copy(), Detr(size=256, device="cpu")
    processor = AutoImageProcessor.from_pretrained(detector.name, do_resize=False)
    stock = DetrForObjectDetection.from_pretrained(detector.name).eval()
    with torch.inference_mode():
        output = stock(**processor(images=image, return_tensors="pt"))
    (expected,) = processor.post_process_object_detection(output, 0.95, [image.shape[:2]])
    found = detector.best_readings(**detector.queries(image))
    for box, score, label in zip(expected["boxes"], expected["scores"], expected["labels"], strict=True):
        errors = np.abs(found.xyxy - box.numpy().clip(0, 256)).max(1)
        assert errors.min() < pixels
        assert found[errors.argmin()].label == stock.config.id2label[int(label)]
        assert found[errors.argmin()].score == pytest.approx(float(score), abs=chance)
    assert len(expected["boxes"])


def test_features_lie_on_a_grid_over_the_photo():
    image = np.full((200, 400, 3), 128, np.uint8)
    image[:, 200:] = data.chelsea()[:200, :200]
    features = Backbone(size=160, device="cpu")(image).astype(float)
    assert features.shape == (8, 16, 768)
    steps = np.linalg.norm(np.diff(features.mean(0), axis=0), axis=1)
    assert steps.argmax() in (6, 7)


def test_the_detector_does_not_claim_the_classes_that_coco_never_labelled():
    assert sum(map(bool, Detr().classes)) == 80


def test_a_missing_device_is_named():
    with pytest.raises(ValueError, match="cuda:99"):
        runtime.choose_device("cuda:99")
