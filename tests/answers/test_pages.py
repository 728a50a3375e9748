"""The report and the gallery, in Chromium."""

from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image

from passerby import sample, train
from passerby.answers.counts import Backdrop
from passerby.answers.events import Event
from passerby.answers.pages import charts
from passerby.answers.pages.gallery import gallery
from passerby.answers.pictures import preview
from passerby.labels import read_labels
from tests.answers.made_up_tracks import IMAGE, counted, frames, walk
from tests.jobs.commands import make_photos, passerby, rows

MARKUP = "</script><img src=x onerror=throw(1)>\"'{{7*7}}"


@pytest.fixture
def visit(page, tmp_path, monkeypatch):
    """Opens a file. Asking for anything but other files fails the test."""
    monkeypatch.chdir(tmp_path)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    yield lambda name: page.goto(Path(name).absolute().as_uri())
    assert all(url.startswith((tmp_path.as_uri(), "data:", "blob:")) for url in asked)


def two_videos(starts):
    video = list(frames(walk((1, 100, 150), (5, 300, 150)), walk((11, 300, 150), (15, 100, 150)), seconds=20))
    shapes = {
        "lines": {MARKUP: (200, 250, 200, 100)},
        "zones": {"bench": [(150, 100), (250, 100), (200, 290)]},
    }
    counts = counted(video, interval=10, start=starts[0], source=MARKUP, **shapes)
    return counted(video[:100], start=starts[1], source="later.mp4", into=counts)


def test_the_report_shows_the_counts_and_keeps_names_as_text(page, visit):
    counts = two_videos([datetime(2030, 5, 17, 8, 30), datetime(2030, 5, 17, 8, 30, 40)])
    counts.backdrop, counts.warnings = Backdrop(preview(IMAGE)), [MARKUP]
    counts.write_report("report.html")
    visit("report.html")
    line, zone = page.locator(".total").all()
    assert line.locator("h2").inner_text() == page.locator(".warning").inner_text() == MARKUP
    assert (
        line.locator("b").all_inner_texts() == ["2", "1", "3"] and zone.locator("b").first.inner_text() == "3"
    )
    assert [
        bar.get_attribute("title") for bar in page.locator(".over-time").first.locator(".bars > div").all()
    ] == [
        *("08:30:00: 1 in, 0 out", "08:30:10: 0 in, 1 out", "08:30:20: no footage", "08:30:30: no footage"),
        "08:30:40: 1 in, 0 out",
    ]
    assert page.locator("#paths polyline").count() == 3 and page.locator("img").count() == 2
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_videos_without_clocks_are_charted_end_to_end():
    timeline = charts.timeline(two_videos([None, datetime(2030, 1, 1)]).periods, 10)
    assert timeline.labels == ["0:00", "0:10", "0:20"] and all(timeline.bars)


@pytest.mark.parametrize(("days", "width"), [(0.02, 60), (1, 1800), (7, 10800), (400, 604800)])
def test_long_footage_gets_fewer_and_rounder_bars(days, width):
    timeline = charts.timeline(
        counted(frames(seconds=days * 86400, step=days * 864), start=datetime(2030, 1, 1)).periods, 60
    )
    assert timeline.seconds_a_bar == width and len(timeline.bars) <= 61 and 2 <= len(timeline.ticks) <= 9


def test_marks_download_as_labels_that_train_reads(page, visit):
    Path("flight").mkdir()
    name = "flight/<img src=x onerror=throw(1)> #1%.jpg"
    Path(name).write_bytes(sample.PICTURE.read_bytes())
    passerby("find", "flight", "-o", "found")
    boxes = np.array(
        [
            [float(row[side]) for side in ("left", "top", "right", "bottom")]
            for row in rows("found/events.csv")
        ]
    )
    visit("found/index.html")
    assert page.locator(".tile bdi").first.inner_text() == name
    for key in ("y", "n", "y", "ArrowLeft", "u", "ArrowRight"):
        page.keyboard.press(key)
    page.locator(".tile").nth(3).click()
    page.wait_for_function("() => document.querySelector('#whole img').naturalWidth == 768")
    assert unquote(page.evaluate("document.getElementById('original').href")) == unquote(
        Path(name).absolute().as_uri()
    )
    page.click("#right")
    page.keyboard.press("Escape")
    page.reload()
    assert page.inner_text("#tally").endswith("2 right · 1 wrong")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as("downloads/labels.json")

    labels = read_labels("downloads/labels.json")
    (image,) = labels.images
    assert image.path == Path(name).absolute()
    np.testing.assert_allclose(image.people, boxes[[0, 3]], atol=0.06)
    np.testing.assert_allclose(image.ignored, np.delete(boxes, [0, 1, 3], axis=0), atol=0.06)


def test_in_a_videos_frame_the_other_people_are_ignored(page, visit):
    Image.fromarray(IMAGE).save("frame.jpg")
    first, second = (10, 10, 30, 60), (50, 10, 70, 60)
    event = Event(
        first,
        0.9,
        (400, 300),
        MARKUP,
        1,
        2,
        1,
        zone=MARKUP,
        others=(second,),
        crop="frame.jpg",
        picture="frame.jpg",
    )
    Path("index.html").write_bytes(gallery([event], Path(), {}, MARKUP))
    visit("index.html")
    assert (
        page.inner_text("header p") == MARKUP
        and page.text_content(".tile b") == f"90% · 0:01 to 0:02 · {MARKUP}"
    )
    page.keyboard.press("y")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as("labels.json")
    (image,) = read_labels("labels.json").images
    assert (image.path.name, image.people.tolist(), image.ignored.tolist()) == (
        "frame.jpg",
        [list(first)],
        [list(second)],
    )


def test_of_ten_thousand_crops_only_those_in_view_are_made(page, visit):
    Image.fromarray(IMAGE).save("crop.jpg")
    events = [
        Event(
            (10, 10, 30, 60),
            1 - index / 10_000,
            (400, 300),
            f"{index}.jpg",
            crop="crop.jpg",
            picture="crop.jpg",
        )
        for index in range(10_000)
    ]
    Path("index.html").write_bytes(gallery(events, Path(), {}, ""))
    visit("index.html")
    page.evaluate("document.getElementById('scroller').scrollTop = 1e9")
    page.get_by_text("9999.jpg").wait_for()
    assert page.locator(".tile").count() < 100
    page.fill("#least", "90")
    assert page.inner_text("#tally").startswith("1,001 of 10,000 shown")
    assert page.locator(".tile bdi").first.inner_text() == "0.jpg"


def test_train_learns_from_the_gallerys_marks(page, visit):
    make_photos(Path("photos"), 20)
    passerby("find", "photos", "-o", "found")
    visit("found/index.html")
    for row in rows("found/events.csv"):
        page.keyboard.press("y" if float(row["confidence"]) > 0.5 else "n")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as("downloads/labels.json")
    model = train("downloads/labels.json", effort=0.02)
    assert "labels.json" in model.provenance["data"] and model.provenance["verdict"]["new"] > 0.8
