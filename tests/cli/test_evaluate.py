import json
import shutil
from contextlib import closing
from importlib.resources import files

import numpy as np
import pytest
from PIL import ExifTags, Image

from passerby import Detections, Detector, Model, evaluate, sample
from passerby.cli import run
from passerby.io.writers import FileWriter
from passerby.labels import read_labels
from passerby.labels.results import Result, format_of
from tests.labels import scene


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene.coco(tmp_path)
    people = [row | {"score": 0.9} for row in scene.coco_content()["annotations"] if row["category_id"] == 1]
    scene.write(tmp_path / "all" / "[b].json", people)
    scene.write(tmp_path / "one" / "[b].json", [people[0], people[0] | {"image_id": 99}])
    return tmp_path


def figures(capsys, *arguments):
    assert run(["evaluate", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_results_need_no_images(folder, capsys):
    shutil.rmtree("images")
    scored = figures(capsys, "truth.json", "--results", "one/[b].json", "--min-height", "40")
    assert (scored["lamr"], scored["people"], scored["unlisted_detections"]) == (pytest.approx(0.5), 2, 1)


def test_side_by_side_with_a_report(folder, capsys):
    arguments = ["truth.json", "--results", "all/[b].json", "--results", "one/[b].json"]
    assert run(["evaluate", *arguments, "--report", "out/report.html"]) == 0
    printed, said = capsys.readouterr()
    rows = [" ".join(line.split()) for line in printed.splitlines()]
    assert "all/[b].json one/[b].json" in rows
    assert "Log-average miss rate 16.67% 66.67%" in rows
    assert "which were left out: 1" in said
    assert "66.7%" in (folder / "out" / "report.html").read_text()
    assert [one["name"] for one in figures(capsys, *arguments)] == ["all/[b].json", "one/[b].json"]


def test_results_for_only_some_images_get_a_warning(folder, capsys):
    scene.write(folder / "none.json", [])
    assert run(["evaluate", "truth.json", "--results", "none.json", "--results", "all/[b].json"]) == 0
    said = capsys.readouterr().err
    assert "none.json has no detection in 100% of the images" in said
    assert said.count("warning") == 1


def walk(folder, suffix, every):
    """Twenty labelled frames, and perfect results for those that `--every` would search."""
    scene.write(folder / "gt.txt", "".join(f"{frame},1,11,21,20,50,1\n" for frame in range(1, 21)))
    path = folder / f"every-{every}{suffix}"
    with closing(FileWriter(path, format_of(path).layout)) as writer:
        for frame in range(1, 21, every):
            found = Detections(np.array([[10.0, 20, 30, 70]]), np.array([0.05]))
            writer.write(Result("walk.mp4", frame, (160, 120), found, time=frame / 10))
    return path.name


def test_frames_that_were_never_searched_are_not_misses(folder, capsys):
    scored = evaluate("gt.txt", walk(folder, ".jsonl", every=2))
    assert (scored.people, scored.unsearched, scored.suggested.miss_rate) == (10, 10, 0)
    assert run(["evaluate", "gt.txt", "--results", "every-2.jsonl", "--report", "report.html"]) == 0
    assert "on 10 of 20 labelled images" in capsys.readouterr().err
    assert "on 10 of 20 labelled images" in (folder / "report.html").read_text()


def test_a_searched_frame_with_nobody_found_is_a_miss(folder):
    path = folder / walk(folder, ".jsonl", every=2)
    scene.write(path, path.read_text() + '{"source": "walk.mp4", "image_id": 2, "people": []}\n')
    assert evaluate("gt.txt", path).suggested.miss_rate == pytest.approx(1 / 11)


def test_detectors_are_compared_on_the_frames_that_all_searched(folder, capsys):
    names = walk(folder, ".jsonl", every=2), walk(folder, ".jsonl", every=3), walk(folder, ".csv", every=1)
    scored = figures(capsys, "gt.txt", *(f"--results={name}" for name in names), "--report", "report.html")
    assert [(one["images"], one["unsearched_images"], one["detections"]) for one in scored] == [
        (4, 16, 4)
    ] * 3


@pytest.mark.parametrize("suffix", [".json", ".txt", ".csv"])
def test_skipped_frames_get_a_warning_where_the_format_hides_them(folder, capsys, suffix):
    assert run(["evaluate", "gt.txt", "--results", walk(folder, suffix, every=2)]) == 0
    assert "only one labelled image in 2" in capsys.readouterr().err


@pytest.mark.parametrize(("lowest", "warned"), [(0.52, True), (0.25, True), (0.01, False), (-3, False)])
def test_results_cut_at_a_threshold_get_a_warning(folder, capsys, lowest, warned):
    people = json.loads((folder / "all" / "[b].json").read_text())
    scene.write(folder / "cut.json", [people[0], people[2] | {"score": lowest}])
    assert run(["evaluate", "truth.json", "--results", "cut.json"]) == 0
    assert (f"no confidence below {lowest:.2f}" in capsys.readouterr().err) == warned


def test_images_turned_by_exif_are_counted(folder, capsys):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3  # upside down, which no check of sizes can notice
    Image.new("L", (scene.WIDTH, scene.HEIGHT)).save("images/cam_001.png", exif=exif)
    assert "turned upright by EXIF: 1" in read_labels("truth.json").summary()
    assert run(["evaluate", "truth.json", "--results", "all/[b].json"]) == 0
    assert "EXIF turned 1 of the images" in capsys.readouterr().err


def test_the_report_replaces_only_an_earlier_report(folder, capsys):
    command = ["evaluate", "truth.json", "--results", "all/[b].json", "--report", "index.html"]
    page = scene.write(folder / "index.html", "mine")
    assert run(command) == 1
    printed, said = capsys.readouterr()
    assert (printed, page.read_text()) == ("", "mine") and "--overwrite" in said
    assert run([*command, "--overwrite"]) == run(command) == 0
    assert "passerby evaluation" in page.read_text()


def test_a_model_scores_as_its_saved_results_do(folder, capsys):
    shutil.copy(files("passerby.sample") / "campus.jpg", "campus.jpg")
    detector = Detector(min_height=50, threshold=0)
    found = detector.detect("campus.jpg")
    people = found[found.confidence >= min(0.5, found.confidence[0])].xyxy.round().tolist()
    annotations = [{"image_id": 5, "bbox": scene.xywh(box)} for box in [*people, (0, 0, 30, 70)]]
    scene.write(
        folder / "campus.json", {"images": [{"id": 5, "file_name": "campus.jpg"}], "annotations": annotations}
    )
    Model.bundled().save("copy.safetensors")
    common = ["campus.json", "--min-height", "50"]
    assert run(["detect", *common, "--threshold", "0", "-o", "found.json"]) == 0

    default = figures(capsys, *common)
    assert default["name"] == "bundled"
    assert default["lamr"] == evaluate("campus.json", detector, min_height=50).lamr < 1
    others = figures(
        capsys, *common, "--results", "found.json", "--model", "bundled", "--model", "copy.safetensors"
    )
    assert [one["lamr"] for one in others] == [default["lamr"]] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.json"], "no such file"),
        (["truth.json", "--results", "nowhere.json"], "nowhere.json"),
        (["truth.json", "--model", "nowhere.safetensors"], "nowhere.safetensors"),
        (["truth.json", "--report", "truth.json"], "ends in .html"),
        (["truth.json", "--iou", "2"], "overlap"),
        (["truth.json", "--min-height", "500"], "no people in this height range"),
        (["truth.json", "--class", "dog"], "it has person, car"),
        (["truth.json", "--images", "all"], "cannot find the image images/cam_001.png and 2 more"),
    ],
)
def test_bad_input_is_one_line(folder, capsys, arguments, message):
    assert run(["evaluate", *arguments]) == 1
    printed, said = capsys.readouterr()
    assert not printed
    assert said.count("\n") == 1
    assert message in said


def test_a_range_of_frames_scores_only_those_and_the_report_opens_with_the_verdict(folder, capsys):
    every, third = walk(folder, ".txt", every=1), walk(folder, ".txt", every=3)
    assert figures(capsys, "gt.txt", "--results", third, "--frames", "4-9")["people"] == 6
    assert figures(capsys, "gt.txt", "--results", third, "--frames", "16-")["unlisted_detections"] == 0
    assert run(["evaluate", "gt.txt", "--results", third, "--results", every, "--report", "report.html"]) == 0
    verdict = f"{third} is worse than {every}"
    assert capsys.readouterr().out.startswith(verdict)
    assert verdict in (folder / "report.html").read_text().partition("</header>")[0]
    for frames, words in (("30-40", "it has 1 to 20"), ("7", "such as 410-790")):
        assert run(["evaluate", "gt.txt", "--results", third, "--frames", frames]) == 1
        assert words in capsys.readouterr().err


def test_a_fixed_camera_is_scored_as_detect_runs_it(folder, capsys):
    shutil.copy(sample.CLIP, "walk.mp4")
    options = "--fixed-camera", "--min-height", "25"
    assert run(["detect", "walk.mp4", "-o", "gt.txt", "--min-height", "25"]) == 0
    assert run(["detect", "walk.mp4", "-o", "found.jsonl", "--threshold", "0", *options]) == 0
    labels = "gt.txt", "--images", "walk.mp4", "--frames", "21-50"
    ran, read = (
        figures(capsys, *labels, *options),
        figures(capsys, *labels, "--results", "found.jsonl", *options[1:]),
    )
    assert ran["images"] == 30 and ran["detections"] == read["detections"]
    assert ran["average_precision"] == pytest.approx(read["average_precision"], abs=0.005)
    assert figures(capsys, *labels, *options[1:])["detections"] > ran["detections"]
    assert run(["evaluate", *labels, "--results", "found.jsonl", "--fixed-camera"]) == 1
