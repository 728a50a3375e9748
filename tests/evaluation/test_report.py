from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from passerby import Detections, PasserbyError, evaluate
from passerby.evaluation import mistakes, write_report
from passerby.labels import LabelledImage, Labels

HOSTILE = "<img src=x onerror=alert(1)>\"'&amp; $x$ {{ 7 }}"
PEOPLE = np.array([[10.0, 20, 30, 70], [100, 10, 124, 90], [60, 40, 70, 64]])
LAMP = [130.0, 60, 150, 110]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def count(self, tag):
        return sum(name == tag for name, _ in self.tags)


def evaluation(folder, frames=1):
    """One person is found, two are missed, and a red lamp post is a false alarm."""
    picture = Image.new("RGB", (160, 120))
    picture.paste("red", tuple(map(int, LAMP)))
    picture.save(folder / "a.png")
    images = [
        LabelledImage(n, HOSTILE, folder / "a.png", PEOPLE, sequence="", frame=n) for n in range(frames)
    ]
    found = Detections(np.array([PEOPLE[0], LAMP]), np.array([0.9, 0.8]))
    return evaluate(Labels(images, folder / "<b>.json"), dict.fromkeys(range(frames), found))


def test_the_worst_come_first_and_only_once(tmp_path):
    scored = evaluation(tmp_path, frames=5)
    np.testing.assert_allclose([miss.box for miss in mistakes.worst_misses(scored, 9)], PEOPLE[1:])
    (alarm,) = mistakes.worst_false_alarms(scored, 9)
    picture = mistakes.thumbnails(scored.labels, [alarm])[alarm]
    red = Image.fromarray(np.asarray(picture)[..., 0] > 127).getbbox()
    left, top, width, height = alarm.in_view(alarm.box[None])[0]
    np.testing.assert_allclose(red, (left, top, left + width, top + height), atol=1)


def test_the_page_is_self_contained_and_names_stay_text(tmp_path):
    scored = evaluation(tmp_path)
    write_report({HOSTILE: scored, "nothing": evaluate(scored.labels, {})}, tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text())
    assert page.count("img") == 3 + 3
    assert not page.count("script")
    assert HOSTILE in page.text and "<b>.json" in page.text and f"{scored.lamr:.1%}" in page.text
    for _, attributes in page.tags:
        assert not any(name.startswith("on") for name in attributes)
        assert all(
            attributes.get(name, "#").startswith(("data:", "#")) for name in ("src", "href", "xlink:href")
        )
    ids = [attributes["id"] for _, attributes in page.tags if "id" in attributes]
    assert len(ids) == len(set(ids))


def test_without_images_the_page_shows_boxes_and_says_why(tmp_path):
    scored = evaluation(tmp_path)
    (tmp_path / "a.png").unlink()
    write_report(scored, tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text())
    assert (page.count("img"), page.count("figure")) == (0, 3)
    assert "could not be read" in page.text


def test_different_settings_are_not_compared(tmp_path):
    scored = evaluation(tmp_path)
    with pytest.raises(PasserbyError, match="same labels and settings"):
        write_report({"a": scored, "b": evaluate(scored.labels, {}, iou=0.3)}, tmp_path / "report.html")


def test_a_browser_draws_the_curve_and_the_pictures(page, tmp_path):
    write_report({HOSTILE: evaluation(tmp_path)}, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    page.screenshot(path=tmp_path / "page.png", full_page=True)
    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB")).astype(int)

    def shown(colour):
        return np.abs(pixels - colour).max(axis=2) < 8

    assert shown((255, 0, 0)).sum() > 2000  # the lamp post
    assert shown((0, 114, 178)).any(axis=0).sum() > 400  # a curve crosses its plot
