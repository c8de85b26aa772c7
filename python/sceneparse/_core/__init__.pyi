"""The compiled engine. Each submodule has one binding file and one stub."""
