"""Factor graphs: inference, learning and sampling."""
