from .labelled import LabelledImage as LabelledImage
from .labelled import Labels as Labels
from .recognise import read_labels as read_labels
from .split import held_out as held_out
