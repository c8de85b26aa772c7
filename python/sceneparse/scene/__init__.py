"""The values that every part passes: vocabulary, boxes, evidence and scenes."""
