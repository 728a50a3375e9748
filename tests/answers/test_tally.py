import csv
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Outline

from passerby import Detections, PasserbyError
from passerby.answers.clocks import clock_text, start_of
from passerby.answers.counts import Counts
from passerby.answers.scene import scene_of
from passerby.answers.traces import MOST_PATHS
from tests.answers.made_up_tracks import HEIGHT, SIZE, counted, frames, hidden, walk

GATE = {"gate": (200, 250, 200, 100)}  # drawn upward, so "in" is to the right
BENCH = {"bench": [(100, 100), (300, 100), (300, 200), (100, 200)]}


def crossings(*people, lines=GATE):
    total = counted(frames(*people, seconds=20), lines=lines).totals["gate"]
    return total["in"], total["out"]


def test_in_is_from_left_to_right_looking_along_the_line():
    rightward, downward = walk((0, 100, 200), (4, 300, 200)), walk((0, 200, 100), (4, 200, 280))
    assert crossings(rightward) == (1, 0)
    assert crossings(rightward, lines={"gate": (200, 100, 200, 250)}) == (0, 1)
    assert crossings(downward, lines={"gate": (100, 200, 300, 200)}) == (1, 0)


def test_going_round_the_end_is_no_crossing():
    assert crossings(walk((0, 100, 280), (4, 300, 280))) == (0, 0)
    assert crossings(walk((0, 100, 280), (4, 300, 280), (6, 300, 200), (10, 100, 200))) == (0, 1)


def test_loitering_on_the_line_counts_once():
    swaying = [(2 + second / 2, 200 + 5 * (-1) ** second, 200) for second in range(20)]
    assert crossings(walk((0, 150, 200), *swaying, (14, 250, 200))) == (1, 0)
    assert crossings(walk((0, 150, 200), *swaying, (14, 150, 200))) == (0, 0)


def test_crossing_behind_a_sign_counts():
    assert crossings(hidden(walk((0, 100, 200), (8, 300, 200)), 2, 6)) == (1, 0)


@given(st.lists(st.sampled_from([20, 150, 197, 204, 260, 390]), min_size=2, max_size=12))
def test_crossings_are_the_changes_of_side(stops):
    person = walk(*[(index + delay, x, 200) for index, x in enumerate(stops) for delay in (0, 0.6)])
    changes = np.diff([x > 200 for x in stops if abs(x - 200) > HEIGHT / 4] or [0], prepend=[]).tolist()
    assert crossings(person) == (changes.count(1), changes.count(-1))


def test_a_zones_figures():
    through, staying = walk((0, 0, 150), (8, 400, 150)), walk((3, 150, 150), (15, 150, 150))
    (row,) = counted(frames(through, staying, seconds=20), zones=BENCH).rows
    assert (row["people"], row["most_at_once"], row["entries"], row["visits"]) == (2, 2, 2, 2)
    assert (row["mean_stay"], row["longest_stay"], row["mean_at_once"]) == pytest.approx(
        (8, 12, 0.8), abs=0.11
    )
    assert (row["start"], row["end"], row["frames"], row["in"]) == (0, 20, 200, None)


@pytest.mark.parametrize(("away", "entries", "visits"), [(1, 1, 1), (10, 2, 1), (40, 2, 2)])
def test_stepping_out(away, entries, visits):
    inside, outside = (150, 150), (150, 250)
    stops = (0, *inside), (5, *inside), (5.1, *outside), (5 + away, *outside), (5.1 + away, *inside)
    total = counted(frames(walk(*stops, (10 + away, *inside)), seconds=60), zones=BENCH).totals["bench"]
    assert (total["entries"], total["visits"]) == (entries, visits)
    assert total["mean_stay"] * visits == pytest.approx(10, abs=0.3)


def test_time_behind_a_sign_is_part_of_the_stay():
    person = hidden(walk((1, 150, 150), (11, 250, 150)), 4, 8)
    total = counted(frames(person, seconds=12), zones=BENCH).totals["bench"]
    assert (total["entries"], total["visits"], total["mean_stay"]) == (1, 1, 10)


@given(st.integers(0, 2**32), st.sampled_from([0.7, 5, 20]))
def test_intervals_add_up_to_the_whole(seed, interval):
    rng = np.random.default_rng(seed)
    people = [walk(*np.c_[np.sort(rng.uniform(0, 100, 5)), rng.uniform(60, 300, (5, 2))]) for _ in range(4)]
    video = list(frames(*people, seconds=100, step=0.5))
    parts, whole = (counted(video, interval=one, lines=GATE, zones=BENCH) for one in (interval, 1000))
    assert parts.totals == {name: pytest.approx(total, abs=0.011) for name, total in whole.totals.items()}
    rows = [row for row in parts.rows if row["name"] == "gate"]
    assert [row["start"] for row in rows[1:]] == [row["end"] for row in rows[:-1]]
    assert sum(row["frames"] for row in rows) == 200


def test_a_zone_agrees_with_the_labels_of_pets(data):
    corners = [(480, 220), (740, 220), (740, 420), (480, 380)]
    truth = np.loadtxt(data / "pets/gt.txt", delimiter=",")
    inside = truth[Outline(corners).contains_points(truth[:, 2:4] + truth[:, 4:6] * [0.5, 1]), 1]
    counts = Counts(scene_of(None, zones=corners), 60)
    tally = counts.tally("pets", (768, 576), None)
    for number in range(1, 796):
        rows = truth[truth[:, 0] == number]
        found = Detections(
            np.c_[rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]], rows[:, 6], rows[:, 1].astype(int)
        )
        counts.take(tally.add(number / 10, (768, 576), found))
    counts.take(tally.finish())
    assert counts.totals["zone"]["visits"] == len(set(inside))
    assert counts.totals["zone"]["mean_stay"] == pytest.approx(len(inside) / 10 / len(set(inside)), rel=0.03)


def test_without_shapes_the_whole_picture_is_a_zone():
    assert (
        counted(frames(walk((1, 5, 299), (4, 399, 60)), seconds=5)).totals["whole picture"]["mean_stay"] == 3
    )


def test_a_scene_follows_a_change_of_resolution():
    def halved(frame):
        found = replace(frame.detections, xyxy=frame.detections.xyxy / 2)
        return replace(frame, image=frame.image[::2, ::2], detections=found)

    video = (
        halved(frame) if frame.time > 1 else frame
        for frame in frames(walk((0, 100, 200), (4, 300, 200)), seconds=4)
    )
    assert counted(video, lines=GATE).totals["gate"] == {"in": 1, "out": 0}


def test_intervals_fall_on_the_clocks_round_times(tmp_path):
    start = start_of("door.mp4", "2030-05-17 08:29:45+02:00")
    video = frames(walk((20, 100, 200), (24, 300, 200)), seconds=90, step=0.5)
    counted(video, start=start, source="=cmd.mp4", lines={'@a;"b"': GATE["gate"]}).write_csv(
        tmp_path / "out.csv"
    )
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["start"][11:], row["end"][11:19], row["in"]) for row in rows] == [
        ("08:29:45+02:00", "08:30:00", "0"),
        ("08:30:00+02:00", "08:31:00", "1"),
        ("08:31:00+02:00", "08:31:15", "0"),
    ]
    assert (rows[0]["source"], rows[0]["name"]) == ("'=cmd.mp4", '\'@a;"b"')


def test_a_live_outage_has_no_rows_and_is_nobodys_stay():
    noon = datetime(2030, 1, 1, 12, tzinfo=UTC)
    video = (
        replace(frame, clock=noon + timedelta(seconds=frame.time + 3600 * (frame.time >= 10)))
        for frame in frames(walk((10, 150, 150), (15, 150, 150)), seconds=20)
    )
    rows = counted(video, zones=BENCH).rows
    assert [row["start"] for row in rows] == [noon, noon + timedelta(hours=1)]
    assert rows[1]["mean_stay"] == pytest.approx(5, abs=0.2)


def test_intervals_are_given_as_they_end_and_nothing_piles_up():
    people = [walk((second, 100, 150), (second + 4, 300, 150)) for second in range(400)]
    counts = Counts(scene_of(None, GATE, BENCH), 10)
    tally = counts.tally("door", SIZE, None)
    for frame in frames(*people, seconds=400, step=1):
        counts.take(tally.add(frame.time, SIZE, frame.detections))
    assert len(counts.periods) >= 36 and MOST_PATHS - 2 <= len(counts.traces.paths) <= MOST_PATHS
    held = (
        tally._walkers._latest,
        tally._lines["gate"]._people,
        tally._zones["bench"].open,
        counts.traces._growing,
    )
    assert max(map(len, held)) < 40


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("2030-05-17T08:30:15.25", "2030-05-17T08:30:15.250"),
        ("8:30", "08:30:00"),
        ("door_%Y%m%d-%H%M", "2030-05-17T08:30:00"),
    ],
)
def test_ways_to_give_the_start(given, expected):
    assert clock_text(start_of("archive/door_20300517-0830.mp4", given)) == expected


@pytest.mark.parametrize("given", ["noon", "", ":", "25:00", "yard_%Y", "%Y%Y"])
def test_bad_starts(given):
    with pytest.raises(PasserbyError, match="start time"):
        start_of("door_2030.mp4", given)
