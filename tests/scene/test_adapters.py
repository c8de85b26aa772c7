"""Real networks of each library, with random weights and tiny sizes."""

import numpy as np
import pytest
import supervision
import torch
import torchvision
import transformers

from sceneparse.scene.adapters import boxes_from, scores_from, to_supervision
from sceneparse.scene.objects import Objects
from sceneparse.scene.scene import Scene
from sceneparse.scene.vocabulary import Vocabulary

VOC = Vocabulary.load("voc20")
NAMES = {0: "wall", 1: "motorcycle", 2: "cat, true cat", 3: "sky"}
IMAGE = torch.rand((1, 3, 32, 48), generator=torch.Generator().manual_seed(0))


def test_torchvision_segmenter():
    models = torchvision.models.segmentation
    output = models.lraspp_mobilenet_v3_large(weights_backbone=None).eval()(IMAGE)
    scores = scores_from(output, models.LRASPP_MobileNet_V3_Large_Weights.DEFAULT.meta["categories"], VOC)
    np.testing.assert_allclose(scores, output["out"][0].softmax(0).permute(1, 2, 0).detach(), atol=1e-6)


def test_hugging_face_segmenter():
    sizes = {"depths": [1] * 4, "hidden_sizes": [8] * 4, "num_attention_heads": [1] * 4, "sr_ratios": [1] * 4}
    config = transformers.SegformerConfig(
        id2label=NAMES, decoder_hidden_size=8, initializer_range=1.0, **sizes
    )
    output = transformers.SegformerForSemanticSegmentation(config).eval()(IMAGE)
    wall, motorcycle, cat, sky = output.logits[0].softmax(0).detach()
    scores = scores_from(output, config.id2label, VOC)
    np.testing.assert_allclose(
        scores[..., [0, 8, 14]], torch.stack([wall + sky, cat, motorcycle], 2), atol=1e-5
    )


def test_hugging_face_mask_queries():
    from transformers.models.mask2former.modeling_mask2former import Mask2FormerForUniversalSegmentationOutput

    output = Mask2FormerForUniversalSegmentationOutput(
        class_queries_logits=20 * torch.eye(5)[None, [2, 1, 4]],
        masks_queries_logits=torch.tensor([[[[20.0, -20, -20]], [[-20, 20, -20]], [[20, 20, 20]]]]),
    )
    np.testing.assert_allclose(scores_from(output, NAMES, VOC), np.eye(21)[None, [8, 14, 0]], atol=1e-5)


def test_torchvision_detector():
    from torchvision.models.detection import RetinaNet
    from torchvision.models.detection.anchor_utils import AnchorGenerator

    trunk = torch.nn.Conv2d(3, 4, 8, 8)
    anchors = AnchorGenerator(((16,),), ((1.0,),))
    output = RetinaNet(trunk, 4, 32, 48, anchor_generator=anchors, score_thresh=0).eval()(IMAGE)
    boxes = boxes_from(output, list("abcd"))
    assert boxes.labels.tolist() == ["abcd"[number] for number in output[0]["labels"]] != []
    np.testing.assert_allclose(boxes.xyxy, output[0]["boxes"].detach())
    np.testing.assert_allclose(boxes.scores, output[0]["scores"].detach())


def test_hugging_face_detector():
    from transformers.models.detr.modeling_detr import DetrObjectDetectionOutput

    raw = DetrObjectDetectionOutput(
        logits=20 * torch.eye(5)[None, [1]], pred_boxes=torch.full((1, 1, 4), 0.5)
    )
    processor = transformers.DetrImageProcessor()
    (item,) = boxes_from(processor.post_process_object_detection(raw, 0.1, [(32, 48)]), NAMES)
    assert item == ("motorcycle", (12, 8, 36, 24), 1)
    assert len(boxes_from(processor.post_process_object_detection(raw, 1.0, [(32, 48)]), NAMES)) == 0
    piped = [{"score": 1.0, "label": "motorcycle", "box": {"xmin": 12, "ymin": 8, "xmax": 36, "ymax": 24}}]
    assert list(boxes_from(piped)) == [item]
    with pytest.raises(ValueError, match="post-processed"):
        boxes_from(raw, NAMES)


def test_supervision_both_ways():
    objects = Objects([[1, 2, 4, 5], [0, 0, 2, 2]], ["cat", "dog"], [0.75, 0.25], [np.eye(3, dtype=bool)] * 2)
    scene = Scene(VOC.names, np.zeros((8, 9), np.uint8), objects)
    detections = to_supervision(scene)
    assert (detections.class_id.tolist(), detections.area.tolist()) == ([8], [3])
    for back in (boxes_from(detections), boxes_from(detections, VOC.names)):
        assert list(back) == [objects[0]]
        np.testing.assert_array_equal(back.mask(0, (8, 9)), scene.object_mask(0))
    assert len(to_supervision(scene, 0)) == 2
    assert len(boxes_from(to_supervision(scene, 1))) == len(boxes_from(supervision.Detections.empty())) == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: scores_from(torch.zeros(2, 4, 5, 5), NAMES, VOC), "one photo"),
        (lambda: scores_from(torch.zeros(5, 5, 4), NAMES, VOC), r"shape \(4, rows, columns\)"),
        (lambda: scores_from(torch.zeros(2, 5, 5), ["wall", "sky"], VOC), "none of the segmenter's classes"),
        (lambda: boxes_from({"boxes": [[0, 0, 1, 1]], "labels": [7], "scores": [1]}), "need class names"),
        (lambda: boxes_from({"boxes": [[0, 0, 1, 1]], "labels": [7], "scores": [1]}, NAMES), "class id 7"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
