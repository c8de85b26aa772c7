"""Images to features, class scores, regions and boxes."""
