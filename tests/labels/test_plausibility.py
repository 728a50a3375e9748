"""A file that claims the absurd is refused at once, in one line."""

import re

import pytest

from passerby import PasserbyError
from passerby.labels import read_labels
from tests.labels import scene
from tests.labels.scene import write

DEEP = "[" * 5000 + "]" * 5000
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
RESULT = {"image_id": 1, "bbox": [5, 5, 9, 20], "score": 1}
TRACK = '<track label="person"><box frame="0" xtl="1" ytl="1" xbr="5" ybr="9"/></track>'
CASES = {
    "deep COCO": ("a.json", f'{{"images": [], "info": {DEEP}}}', "nested"),
    "deep results": ("a.json", f'[{{"extra": {DEEP}}}]', "nested"),
    "deep YAML": ("data.yaml", "train:\n" + "- " * 5000, "nested"),
    "YAML aliases": ("data.yaml", ALIASES + "train: *a59\nnames: *a59", r"Expected `str`.*train"),
    "category": ("a.json", [RESULT | {"category_id": 10**20}], "<= 9223372036854775807.*category_id"),
    "box": ("a.json", [RESULT | {"bbox": [5, 5, 1e300, 20]}], "limit of 1,000,000,000 px"),
    "width": ("a.json", {"images": [{"id": 1, "width": "inf"}]}, "<= 1000000000.*width"),
    "rows": (
        "gt.txt",
        "".join(f"{n},1,5,5,9,20,1\n" for n in (1, 2, 3, 9_999_999)),
        "limit of 1,000,000 for",
    ),
    "CVAT": (
        "a.xml",
        f"<annotations><meta><stop_frame>9999990</stop_frame></meta>{TRACK}</annotations>",
        "limit of 1,000,000 for",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_limit_is_stated(tmp_path, case):
    name, content, message = CASES[case]
    for path in (write(tmp_path / name, content), tmp_path):
        with pytest.raises(PasserbyError, match=message):
            read_labels(path)


@pytest.mark.parametrize("length", ["2000000000", "9" * 5000], ids=len)
def test_a_sequence_of_absurd_length(tmp_path, length):
    write(scene.mot(tmp_path) / "seqinfo.ini", f"[Sequence]\nseqLength={length}\n")
    with pytest.raises(PasserbyError, match=r"seqinfo\.ini: seqLength is past the limit of 1,000,000"):
        read_labels(tmp_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("writer", [writer for writer in scene.WRITERS if writer is not scene.vbb])
def test_any_number_may_be_huge(tmp_path, writer):
    path, refusals = writer(tmp_path), 0
    for file in sorted(file for file in tmp_path.rglob("*.*") if file.suffix.lower() != ".png")[:2]:
        whole = file.read_text()
        for number in list(re.finditer(r"[\d.]*\d", whole))[:24]:
            for huge in (str(10**20), "1.7e308", "9" * 5000):
                file.write_text(whole[: number.start()] + huge + whole[number.end() :])
                try:
                    read_labels(path)
                except PasserbyError:
                    refusals += 1
        file.write_text(whole)
    assert refusals
