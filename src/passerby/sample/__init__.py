"""A picture and a clip to try passerby on. Their credit and terms are in CREDIT.md, beside this file."""

from pathlib import Path

PICTURE = Path(__file__).with_name("campus.jpg")
CLIP = Path(__file__).with_name("campus.mp4")
