import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby import PasserbyError
from passerby.labels import LabelledImage, Labels, held_out, read_labels
from passerby.labels.sequences import places_in_sequences


def labels_of(people_by_name):
    images = []
    places = places_in_sequences(list(people_by_name))
    for (name, people), (sequence, frame) in zip(people_by_name.items(), places, strict=True):
        images.append(LabelledImage(name, name, people=np.ones((people, 4)), sequence=sequence, frame=frame))
    return Labels(images)


def nearest_across(train, held):
    pairs = ((a, b) for a in train.images for b in held.images if a.sequence == b.sequence)
    return min((abs(a.frame - b.frame) for a, b in pairs), default=np.inf)


@pytest.mark.parametrize(
    ("first", "second", "step"),
    [
        ("1_60_30_0_00009.jpg", "1_60_30_0_00012.jpg", 3),
        ("cam12/frame9.png", "cam12\\frame10.png", 1),
        ("crop001001a.png", "crop001001b.png", 0),
        ("walk_07.jpg", "walk_07_flipped.jpg", 0),
        ("walk_07.jpg", "mirror_walk_07.jpg", 0),
        ("walk_07.jpg", "walk_07_aug2.jpg", 0),
        ("walk_07.jpg", "walk_07 (1).jpg", 0),
        ("f_7_jpg.rf.0a1b2c3d.jpg", "f_9_jpg.rf.99ffee01.jpg", 2),
        ("ulm_000000_000294_leftImg8bit.png", "ulm_000000_000296_leftImg8bit.png", 2),
        ("0000165_04325_d_0000105.jpg", "0000165_04525_d_0000106.jpg", 200),
        ("frame_0007_cam1_640x480.jpg", "frame_0008_cam1_640x480.jpg", 1),
        ("frame_0007_1700000311.jpg", "frame_0008_1700000352.jpg", 1),
        ("gate_2024-01-31_23-59-59.jpg", "gate_2024-02-01_00-00-01.jpg", 2),
    ],
)
def test_neighbours_by_name(first, second, step):
    (sequence, frame), (same, later) = places_in_sequences([first, second])
    assert (sequence, later - frame) == (same, step)


def test_one_video_gives_up_its_end_after_a_gap():
    train, held = held_out(labels_of({f"{frame}.png": 1 for frame in range(1, 501)}), 0.2)
    assert [image.frame for image in held.images] == list(range(401, 501))
    assert [image.frame for image in train.images] == list(range(1, 371))


def test_two_views_of_one_moment_stay_together():
    train, held = held_out(
        labels_of({f"{frame}_cam{view}.png": 1 for frame in range(100) for view in (1, 2)})
    )
    assert [image.name for image in held.images[:2]] == ["80_cam1.png", "80_cam2.png"]
    assert train.images[-1].name == "69_cam2.png"


def test_the_block_goes_where_the_people_are():
    train, held = held_out(labels_of({f"{frame}.png": int(100 < frame < 250) for frame in range(500)}), 0.2)
    assert 25 <= held.people <= 35
    assert train.people > 80
    assert nearest_across(train, held) > 30


def test_many_sequences_go_whole_and_none_is_lost():
    labels = labels_of({f"clip{clip}_{frame}.png": 1 + clip % 3 for clip in range(30) for frame in range(8)})
    train, held = held_out(labels, 0.2)
    assert nearest_across(train, held) == np.inf
    assert len(train.images) + len(held.images) == 240
    assert held.people / labels.people == pytest.approx(0.2, abs=0.03)


@given(
    st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=40), min_size=1, max_size=6),
    st.floats(0.05, 0.5),
)
def test_nothing_leaks_and_order_does_not_matter(clips, share):
    people = {
        f"clip{clip}_{frame}{copy}.png": count
        for clip, counts in enumerate([[1] * 8, *clips])
        for frame, count in enumerate(counts)
        for copy in ("", "_flip")
    }
    labels = labels_of(people)
    train, held = held_out(labels, share)
    assert train.people and held.people
    assert nearest_across(train, held) > 1
    assert set(held_out(labels.subset(labels.images[::-1]), share)[1].images) == set(held.images)


def test_too_little_to_split():
    with pytest.raises(PasserbyError, match="too few"):
        held_out(labels_of({"a.png": 5, "b.png": 0, "c.png": 0}))


def test_real_drone_flights(data):
    labels = read_labels(data / "hit-uav/train/truth.json")
    train, held = held_out(labels)
    assert 0.1 < held.people / labels.people < 0.3
    assert 0.1 < len(held.images) / len(labels.images) < 0.3
    assert nearest_across(train, held) == np.inf
