"""Training a holistic model from any mix of masks, boxes and captions."""
