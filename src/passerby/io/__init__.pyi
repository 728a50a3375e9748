from . import labels as labels
from .images import as_rgb as as_rgb
from .video import read_frames as read_frames
