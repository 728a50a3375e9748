import csv
import io
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from passerby import Detections, Detector
from passerby.cli import run
from passerby.cli.console import announce_compilation
from passerby.io.images import image_size
from passerby.io.video import read_frames
from tests.jobs.commands import detect, lines, make_photos, make_video

OUT = Path("out.jsonl")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_photos(Path("photos"), 3)
    make_video(Path("walk.mp4"))
    images = [{"id": 70 - index, "file_name": f"photos/00{index}.jpg"} for index in range(3)]
    categories = [{"id": 1, "name": "car"}, {"id": 3, "name": "Pedestrian"}]
    Path("labels.json").write_text(json.dumps({"images": images, "categories": categories}))


def errors(capsys):
    return [line for line in capsys.readouterr().err.splitlines() if line.startswith("error: ")]


def test_the_command_gives_what_the_library_does(capsys):
    assert detect("photos/001.jpg", "--min-height", 14, "--max-height", 60) == 0
    output, messages = capsys.readouterr()
    expected = Detector(min_height=14, max_height=60).detect("photos/001.jpg")
    boxes = [person["xyxy"] for person in json.loads(output)["people"]]
    assert len(expected) > 2 and np.allclose(boxes, expected.xyxy, atol=0.01)
    assert f"{len(expected)} people in 1 image" in messages and "14 to 60 px tall" in messages


def test_a_labels_file_gives_its_ids_and_its_category():
    assert detect("labels.json", "-o", "out.json") == 0
    results = json.loads(Path("out.json").read_text())
    assert {(row["image_id"], row["file_name"], row["category_id"]) for row in results} == {
        (70 - index, f"photos/00{index}.jpg", 3) for index in range(3)
    }


def test_a_bad_image_is_one_line_and_the_rest_is_done(capsys):
    Path("photos/001.jpg").write_bytes(Path("photos/001.jpg").read_bytes()[:900])
    Path("photos/[red]\n.png").touch()
    assert detect("photos", "-o", OUT) == 1
    cut, empty = errors(capsys)
    assert cut.startswith("error: photos/001.jpg: damaged or cut short")
    assert empty == "error: photos/[red] .png: the file is empty"
    assert [line["image_id"] for line in lines(OUT)] == [1, 3]


def test_an_image_missing_from_a_labels_file_is_one_line(capsys):
    Path("photos/001.jpg").unlink()
    assert detect("labels.json", "-o", OUT) == 1
    assert errors(capsys) == ["error: photos/001.jpg: No such file or directory"] and len(lines(OUT)) == 2


def test_a_video_cut_short_keeps_its_results(capsys):
    data = make_video(Path("cut.mkv"), 30).read_bytes()
    Path("cut.mkv").write_bytes(data[: len(data) * 2 // 3])
    assert detect("cut.mkv", "-o", OUT, "--track", "--annotate", "seen.mp4") == 1
    assert errors(capsys) == [f"error: cut.mkv: damaged or cut short after frame {len(lines(OUT))}"]
    assert len(list(read_frames("seen.mp4"))) == len(lines(OUT)) > 10


def test_when_nothing_can_be_read_earlier_results_stay():
    assert detect("photos", "-o", OUT) == 0
    Path("bad.jpg").touch()
    assert detect("bad.jpg", "-o", OUT) == 1 and len(lines(OUT)) == 3


@pytest.mark.parametrize("name", ["-улица 街.jpg", os.fsdecode(b"latin-\xe9.jpg")], ids=["unicode", "bytes"])
def test_unusual_names(name):
    shutil.copy("photos/000.jpg", name)
    assert detect("-o", "out.csv", "--annotate", "seen", "--", name) == detect("-o", OUT, "--", name) == 0
    assert lines(OUT)[0]["source"] == name and Path("seen", name).exists()


def test_tracking_and_skipping_in_a_video(capsys):
    assert detect("walk.mp4", "--track", "--every", 2, "--format", "csv", "-o", "-") == 0
    output, messages = capsys.readouterr()
    rows = list(csv.DictReader(io.StringIO(output)))
    assert {(int(row["frame"]), float(row["time"])) for row in rows} == {
        (n + 1, n / 10) for n in range(0, 20, 2)
    }
    assert f"walk.mp4: {len({row['track_id'] for row in rows})} people seen" in messages


def test_numbered_images_as_a_video():
    assert detect("photos/%03d.jpg", "--fixed-camera", "-o", OUT) == 0
    assert [line["frame"] for line in lines(OUT)] == [1, 2, 3]


def test_several_videos_get_a_coco_file_each():
    make_video(Path("other.mp4"), 2)
    assert detect("walk.mp4", "other.mp4", "photos", "-o", "new/out.json", "--annotate", "seen") == 0
    last = {path.name: json.loads(path.read_text())[-1]["image_id"] for path in Path("new").glob("out*")}
    assert last == {"out.json": 3, "out-walk.json": 20, "out-other.json": 2}
    assert image_size("seen/photos/002.jpg") == (768, 576) and len(list(read_frames("seen/other.mp4"))) == 2


@pytest.mark.parametrize(
    "zone", ["0,0,96,144", "0,0 96,0 96,144 0,144", "[[0, 0], [96, 0], [96, 144], [0, 144]]", "mask.png"]
)
def test_zones(zone):
    Image.fromarray(np.broadcast_to(np.arange(192) < 96, (144, 192)).copy()).save("mask.png")

    def feet():
        return [(p["xyxy"][0] + p["xyxy"][2]) / 2 for line in lines(OUT) for p in line["people"]]

    assert detect("walk.mp4", "--every", 5, "-o", OUT) == 0 and max(feet()) > 100
    assert detect("walk.mp4", "--every", 5, "-o", OUT, "--zone", zone) == 0 and max(feet()) < 97


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere.jpg", "nowhere.jpg: no such file"),
        ("empty", "no images or videos"),
        ("photos -o out.xml", "must end in"),
        ("photos -o out.csv --format mot", "contradicts"),
        ("photos -o walk.mp4/out.csv", "walk.mp4"),
        ("photos --track", "--track is for video"),
        ("photos --fixed-camera", "--fixed-camera is for video"),
        ("walk.mp4 --min-duration 1", "needs --track"),
        ("walk.mp4 --every 0", "--every"),
        ("photos --min-height 90 --max-height 50", "90"),
        ("photos --threshold 50", "between 0 and 1"),
        ("photos --model walk.mp4", "walk.mp4"),
        ("photos --zone 1,2,3", "three or more corners"),
        ("photos --zone 100,100,50,50", "left,top,right,bottom"),
        ("walk.mp4 --zone 500,500,600,600", "outside the 192x144"),
        ("photos --annotate one.jpg", "needs a folder"),
        ("walk.mp4 --annotate out.jpg", "must end in one of .mp4"),
        ("photos walk.mp4 --format coco", "one file a video"),
        ("0 --scheduler 127.0.0.1:1", "--scheduler is for files"),
        ("photos --aspect 16:0", "like 16:9"),
        ("photos --rotate nan", "degrees"),
        ("photos --colour", "--colour"),
        ("labels.json -o labels.json", "is an input"),
        ("labels.json -o link.json", "is an input"),
        ("labels.json -o new/../labels.json", "is an input"),
        ("photos --annotate photos", "is an input"),
        ("photos/000.jpg --annotate photos/001.jpg --zone photos/001.jpg", "is an input"),
        ("walk.mp4 --annotate ./walk.mp4", "is an input"),
    ],
)
def test_refusals_are_one_line_and_touch_nothing(capsys, arguments, message):
    Path("empty").mkdir()
    Path("link.json").symlink_to("labels.json")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    assert detect(*arguments.split()) != 0
    (line,) = [line for line in capsys.readouterr().err.splitlines() if not line.startswith("Compiling")]
    assert line.startswith("error: ") and message in line
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


def test_a_resumed_run_warns_again(capsys):
    data = bytearray(make_video(path := Path("holed.mkv"), 30).read_bytes())
    data[len(data) * 2 // 5 : len(data) // 2] = bytes(len(data) // 2 - len(data) * 2 // 5)
    path.write_bytes(data)
    for reused in (False, True):
        assert detect(path, "-o", OUT, "--min-height", 60) == 0
        messages = capsys.readouterr().err
        assert "warning: holed.mkv: carried on past damaged" in messages and ("Reused" in messages) == reused


def test_an_animation_is_a_video():
    frames = [Image.new("RGB", (192, 144)), Image.open("photos/000.jpg")]
    frames[0].save("photos/alarm.gif", save_all=True, append_images=frames[1:])
    assert detect("photos", "-o", OUT) == 0
    assert [(line["frame"], bool(line["people"])) for line in lines(OUT)[3:]] == [(1, False), (2, True)]


@pytest.mark.parametrize("name", ["side.png", "side.mkv"])
def test_a_camera_on_its_side_gives_what_an_upright_one_does(film, picture, name):
    on_its_side = np.rot90(picture[::2, ::2]).copy()
    Image.fromarray(on_its_side).save("side.png")
    film([on_its_side], "side.mkv")
    assert detect(name, "--rotate", 90, "-o", OUT) == 0
    expected = Detector().detect(picture[::2, ::2])
    assert len(expected) and np.allclose(
        [p["xyxy"] for p in lines(OUT)[0]["people"]], expected.xyxy, atol=0.01
    )


def test_a_squeezed_size_is_warned_of_until_its_aspect_is_given(capsys):
    for index in range(7):
        Image.new("RGB", (704, 288)).save(f"photos/{index}.png")
    assert detect("photos/?.png", "--min-height", 99) == 0
    warnings = [line for line in capsys.readouterr().err.splitlines() if "--aspect 4:3" in line]
    assert len(warnings) == 6 and "2 more files" in warnings[-1]
    assert detect("photos/0.png", "--aspect", "4:3") == 0
    output, messages = capsys.readouterr()
    assert json.loads(output)["width"] == 384 and "warning" not in messages


@pytest.mark.parametrize(("height", "hint"), [(20, False), (100, True)])
def test_the_summary_says_when_a_higher_min_height_would_do(capsys, monkeypatch, height, hint):
    found = Detections(np.array([[0.0, 0, 10, height], [20, 0, 60, 140]]), np.ones(2))
    monkeypatch.setattr(Detector, "detect", lambda *arguments, **options: found)
    assert detect("photos") == 0
    assert re.findall(r"--min-height (\d+)", capsys.readouterr().err) == ["80"] * hint


@pytest.mark.parametrize(("cached", "words"), [(True, "first run only"), (False, "every run")])
def test_compiling_is_announced_truthfully(capsys, monkeypatch, cached, words):
    def nowhere(kernel):
        raise RuntimeError("no locator available")

    monkeypatch.setattr("passerby.detection.warmup.is_compiled", lambda: False)
    if not cached:
        monkeypatch.setattr("numba.core.dispatcher.Dispatcher.enable_caching", nowhere)
    announce_compilation()
    assert words in capsys.readouterr().err


def test_version(capsys):
    assert run(["--version"]) == 0 and capsys.readouterr().out.startswith("passerby 0.")


@pytest.mark.parametrize("moving", [False, True])
def test_where_something_moved_and_nobody_was_found_the_summary_says_what_to_try(film, capsys, moving):
    frames = np.full((12, 96, 128, 3), 120, np.uint8)
    for index, pixels in enumerate(frames):
        pixels[70:, : 10 + 8 * index * moving] = 60
    video = film(frames)
    for _ in range(2):  # the second run reuses the first's results
        assert detect(video, "-o", OUT) == 0
        assert ("passerby adapt" in capsys.readouterr().err) == moving
    assert detect(video, "walk.mp4") == 0 and "passerby adapt" not in capsys.readouterr().err
