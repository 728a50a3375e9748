"""The public names for reading labels. `passerby.labels` holds the code, one file a format."""

from passerby.labels.labelled import LabelledImage, Labels
from passerby.labels.recognise import read_labels
from passerby.labels.split import held_out

__all__ = ["LabelledImage", "Labels", "held_out", "read_labels"]
