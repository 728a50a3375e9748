"""Runs the manual: each page's `python` blocks and the `passerby` lines of its `sh` blocks, in order."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from passerby import Detector, boxes, sample

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture(scope="module")
def files(tmp_path_factory, clip):
    """What the examples take for granted. The labels are the detector's own."""
    folder = tmp_path_factory.mktemp("reader")
    shutil.copy(sample.PICTURE, folder / "street.jpg")
    shutil.copy(sample.CLIP, folder / "walk.mp4")
    truth = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "person"}]}
    for number, pixels in enumerate(clip[::3], 1):
        for name in ["frames"] + ["photos"] * (number <= 3):
            (folder / name).mkdir(exist_ok=True)
            Image.fromarray(pixels).save(folder / name / f"{number:03}.jpg", quality=95)
        truth["images"].append(
            {"id": number, "file_name": f"frames/{number:03}.jpg", "width": 384, "height": 288}
        )
        for box in boxes.to_xywh(Detector().detect(pixels).xyxy).tolist():
            label = {"image_id": number, "category_id": 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            truth["annotations"].append(label | {"id": len(truth["annotations"]) + 1})
    (folder / "labels.json").write_text(json.dumps(truth))
    return folder


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "reader"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    namespace = {}
    for language, block in examples(page):
        if language == "python":
            exec(block, namespace)
        for line in (
            re.findall(r"^passerby .*", block.replace("\\\n", ""), re.MULTILINE) if language == "sh" else ()
        ):
            line = re.sub(r"^passerby (train|adapt)", r"\g<0> --effort 0.02", line)
            done = subprocess.run(line, shell=True, capture_output=True, text=True)
            assert done.returncode == 0, f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
