"""What is particular to each format, and what goes wrong with label files."""

import base64

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from passerby import PasserbyError
from passerby.jobs.inputs import list_inputs
from passerby.labels import read_labels
from tests.io import footage
from tests.labels import scene
from tests.labels.scene import write, write_images


def counts(labels):
    return [(len(image.people), len(image.ignored)) for image in labels.images]


def test_unusable_boxes_are_counted_by_reason(tmp_path):
    content = scene.coco_content()
    bad = [[5, 5, 0, 20], [5, 5, 10, -1], None, [160, 5, 10, 20], [-30, 5, 30, 20]]
    content["annotations"] += [{"image_id": 14, "bbox": bbox} for bbox in [*bad, [-5, 100, 10, 40]]]
    content["annotations"] += [{"image_id": 99, "bbox": [1, 1, 5, 9]}]
    path = write(tmp_path / "truth.json", content)
    labels = read_labels(path)
    assert labels.skipped == {"empty": 3, "outside the image": 2, "of an image that is not listed": 1}
    assert labels.images[1].people.tolist() == [[-5, 100, 5, 140]]
    assert "3 empty, 2 outside the image" in labels.summary()
    assert len(read_labels(path, verbatim=True).images[1].people) == 6


@pytest.mark.parametrize("flag", [{"iscrowd": 1}, {"iscrowd": True}, {"ignore": 1}, {"iscrowd": "1"}])
def test_coco_ignore_regions(tmp_path, flag):
    content = scene.coco_content()
    content["annotations"][0] |= flag
    assert counts(read_labels(write(tmp_path / "a.json", content))) == [(1, 1), (0, 0), (1, 0)]


@pytest.mark.parametrize(
    "name", ["C:\\Users\\Zoë\\images\\{}.PNG", "/home/old/images/{}.png", "{}.jpg", "images\\{}.png"]
)
def test_paths_from_another_machine(tmp_path, name):
    content = scene.coco_content()
    for image, stem in zip(content["images"], scene.STEMS, strict=True):
        image["file_name"] = name.format(stem)
    folder = write_images(tmp_path / "images")
    labels = read_labels(write(tmp_path / "annotations" / "all.json", content))
    assert [image.path for image in labels.images] == sorted(folder.iterdir())


def test_a_missing_image_is_not_replaced_by_its_namesake(tmp_path):
    content = scene.coco_content()
    content["images"][1]["file_name"] = "night/cam_001.png"
    write_images(tmp_path / "images")
    with pytest.raises(PasserbyError, match="cannot find the image night/cam_001"):
        read_labels(write(tmp_path / "truth.json", content)).check_images()


@pytest.mark.parametrize(("size", "cause"), [((80, 60), "resized"), ((120, 160), "EXIF")])
def test_images_of_another_size_are_refused(tmp_path, size, cause):
    path = scene.coco(tmp_path)
    write_images(tmp_path / "images", size=size)
    for use in (read_labels(path).check_images, lambda: list(read_labels(path).pixels())):
        with pytest.raises(PasserbyError, match=cause):
            use()


def test_no_people_names_the_classes(tmp_path):
    path = write(tmp_path / "a.json", scene.coco_content("worker"))
    with pytest.raises(PasserbyError, match=r"no people.*worker, car.*--class"):
        read_labels(path)
    assert read_labels(path, classes="Worker").people == read_labels(path, classes=1).people == 3
    assert read_labels(path, need_people=False).people == 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", "", "is empty"),
        ("a.json", '{"images": [{"id": 1}], "annot', "truncated"),
        ("a.json", '{"images": [{"id": 1}, {"id": 1}]}', "more than one image has the id 1"),
        (
            "a.json",
            '{"images": [{"id": 1}], "annotations": [{"image_id": 1, "bbox": [1, 2, 3]}]}',
            "3 numbers",
        ),
        (
            "a.json",
            '{"images": [{"id": 1}], "annotations": [{"image_id": 1, "bbox": [1, 2, 3, NaN]}]}',
            "NaN",
        ),
        ("a.json", '{"images": [{"id": 1}]}', "no people: it holds no boxes"),
        ("a.json", '{"name": "package"}', "not in a known label format"),
        ("gt.txt", "1,1,5,5,9,20,1\n2,1,5,five,9,20,1\n", "line 2: expected a number, found 'five'"),
        ("gt.txt", "1,1,5,5,9,20,1\n2,1,5,5,9,2", "line 2: expected 7 numbers"),
        ("gt.txt", "1,1,N/A,5,9,20,1\n", "known label format.*line 1 reads '1 1 N/A"),
        ("gt.txt", "0,1,5,5,9,20,1\n", "frames count from 1"),
        ("cam_001.txt", "0 20 45 20 50\n", "not pixels"),
        ("cam_001.txt", "0 .5 .5 .1 .2\n1 .5 .5 .1 .2\n", "classes are 0, 1.*--class"),
        ("data.yaml", "train: [", "not valid YAML"),
    ],
)
def test_faults_are_named(tmp_path, name, content, message):
    write_images(tmp_path)
    with pytest.raises(PasserbyError, match=message):
        read_labels(write(tmp_path / name, content))


def test_a_damaged_file_among_good_ones_is_not_passed_over(tmp_path):
    scene.kitti(tmp_path)
    write(tmp_path / "label_2" / "cam_002.txt", "Pedestrian 0 0\n")
    with pytest.raises(PasserbyError, match=r"cam_002\.txt, line 1"):
        read_labels(tmp_path)


@pytest.mark.parametrize("content", ["", "Exported today\n1,1,5,5,9,20,1\n", "#DIV/0!,1,5,5,9,20,1\n"])
def test_a_detectors_output_never_stands_in_for_damaged_truth(tmp_path, content):
    write(scene.mot(tmp_path) / "gt" / "gt.txt", content)
    with pytest.raises(PasserbyError, match=r"gt\.txt, line 1" if content else "no people"):
        read_labels(tmp_path)


def test_the_test_part_never_stands_in_for_a_damaged_training_part(tmp_path):
    scene.coco(tmp_path / "test")
    write(tmp_path / "train" / "truth.json", '{"images": [')
    with pytest.raises(PasserbyError, match=r"train.truth\.json.*truncated"):
        read_labels(tmp_path)


def test_classes_taken_for_background_are_named(tmp_path):
    path = write(tmp_path / "a.json", scene.coco_content("Fußga\u0308nger"))
    assert (
        read_labels(path, classes="fußgänger")
        .summary()
        .endswith("3 people, 0 ignore regions; not people: car")
    )


def test_parts_of_a_set_are_never_mixed(tmp_path):
    scene.voc(tmp_path / "train")
    scene.voc(tmp_path / "test")
    for split in ("train", "test"):
        assert [image.path.parent.parent.name for image in read_labels(tmp_path, split=split).images] == [
            split
        ] * 3
    assert read_labels(tmp_path).format == "Pascal VOC (train)"
    with pytest.raises(PasserbyError, match="no 'val' part"):
        read_labels(tmp_path, split="val")


def test_two_formats_in_a_folder(tmp_path):
    scene.voc(tmp_path)
    scene.kitti(tmp_path)
    with pytest.raises(PasserbyError, match=r"Pascal VOC.*KITTI.*--format"):
        read_labels(tmp_path)
    assert read_labels(tmp_path, format="kitti").format == "KITTI"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "Pedestrian 0 0 0 1 1 9 20 0 0 0 0 0 0 0\nDontCare -1 -1 -10 5 5 9 9 -1 -1 -1 -1 -1 -1 -1\n",
            (1, 1),
        ),
        ("5,5,9,20,1,1,0,0\n5,5,90,20,0,0,0,0\n5,5,9,20,0,2,0,0\n5,5,9,20,0,11,0,0\n", (1, 2)),
        (
            "person 5 5 10 20 1 5 5 10 15 0 0\npeople 5 5 90 20 0 0 0 0 0 0 0\n"
            "person 5 5 10 20 1 5 5 10 9 0 0\n",
            (1, 2),
        ),
        ("person 5 5 10 20 0 0 0 0 0 0 0\nperson 5 5 10 20 0 0 0 0 0 1 0\n", (1, 1)),
        ("1,1,5,5,9,20,1,1,1\n1,2,5,5,9,20,0,1,1\n1,3,5,5,9,20,0,7,1\n1,4,5,5,9,20,0,9,1\n", (1, 2)),
        ("sep=;\nframe;id;x;y;w;h;flag\n1;1;5;5;9,5;20;1\n1;2;5;5;9;20;0\n", (1, 1)),
        ("person 5 5 10 20 0 5 5 10 20 0 0\nperson 5 5 10 20 1 5 5 10 20 0 0\n", (1, 1)),
        ("1,1,5,5,9,20,1,1,1\n1,2,5,5,9,20,0,6,1\n1,3,5,5,9,20,0,3,1\n", (1, 1)),
        ("1,1,5,5,9,20,1,1,0.6\n1,2,5,5,9,20,1,1,0\n1,3,5,5,9,20,1,1,0.2\n1,4,5,5,9,20,1,1,-1\n", (2, 2)),
        ("1,1,5,5,9,20,1,1,0\n1,2,5,5,9,20,1,1,0\n", (2, 0)),
    ],
    ids=[
        *("KITTI", "VisDrone", "bbGt groups and hidden", "bbGt flag", "MOT", "MOT from a spreadsheet"),
        *("bbGt visible part left whole", "MOT20 distractor", "MOT hidden", "MOT visibility not filled in"),
    ],
)
def test_ignore_regions(tmp_path, content, expected):
    assert counts(read_labels(write(tmp_path / "a.txt", content))) == [expected]


@pytest.mark.parametrize(
    ("format", "row"),
    [
        ("KITTI", "Pedestrian -1 -1 -10 5 6 14 26 -1 -1 -1 -1000 -1000 -1000 -10 {}"),
        ("KITTI tracking", "0 3 Pedestrian -1 -1 -10 5 6 14 26 -1 -1 -1 -1000 -1000 -1000 -10 {}"),
        ("VisDrone", "5,6,9,20,{},1,-1,-1"),
        ("VisDrone video", "1,-1,5,6,9,20,{},2,-1,-1"),
        ("MOT", "1,-1,6,7,9,20,{},-1,-1,-1"),
        ("MOT", "1,-1,6,7,9,20,{},0,-1,-1"),
    ],
)
def test_a_detectors_scores_count_in_every_format(tmp_path, format, row):
    labels = read_labels(write(tmp_path / "a.txt", "\n".join(map(row.format, (0.9, 0.3, 0.01)))))
    assert (labels.format, counts(labels), labels.skipped) == (
        format,
        [(1, 1)],
        {"of very low confidence": 1},
    )
    assert labels.images[0].people.tolist() == [[5, 6, 14, 26]]


@pytest.mark.parametrize("parent", ["people", "person", "pedestrians-x7f2"])
def test_results_for_roboflows_coco_score_in_pycocotools(tmp_path, parent):
    content = scene.coco_content()
    content["categories"].insert(0, {"id": 0, "name": parent, "supercategory": "none"})
    for number, label in enumerate(content["annotations"], 1):
        label |= {"id": number, "area": 1, "iscrowd": 0}
    write_images(tmp_path / "images")
    path = write(tmp_path / "_annotations.coco.json", content | {"info": {}})
    (category,) = {image.category_id for image in list_inputs([str(path)])}

    truth = COCO(path)
    people = [label for label in content["annotations"] if label["category_id"] == 1]
    scoring = COCOeval(
        truth, truth.loadRes([one | {"category_id": category, "score": 1} for one in people]), "bbox"
    )
    scoring.params.catIds = [1]
    for step in (scoring.evaluate, scoring.accumulate, scoring.summarize):
        step()
    assert scoring.stats[0] == pytest.approx(1)


def test_an_empty_parent_class_is_passed_over_in_a_part_without_boxes(tmp_path):
    categories = [{"id": 0, "name": "people", "supercategory": "none"}, {"id": 1, "name": "person"}]
    path = write(tmp_path / "a.json", {"images": [], "categories": categories})
    assert read_labels(path, need_people=False).categories == {1: True, 0: False}


def test_percent_encoded_folders_and_names(tmp_path):
    content = scene.coco_content()
    content["images"] = [{"id": 7, "file_name": "/data/local-files/?d=rue%20A/entr%C3%A9e.png"}]
    content["images"] += [{"id": 21, "file_name": "upload/rue%20A/entr%C3%A9e%202.png"}]
    write_images(tmp_path / "images", ["entrée"])
    write_images(tmp_path / "rue A", ["entrée 2"])
    labels = read_labels(write(tmp_path / "result.json", content))
    assert [image.path.name for image in labels.images] == ["entrée.png", "entrée 2.png"]


def test_two_images_of_one_name_need_the_labels_to_choose(tmp_path):
    scene.voc(tmp_path)
    write_images(tmp_path / "JPEGImages", ["cam_003"], ".jpg")
    with pytest.raises(PasserbyError, match=r"could be for .*cam_003\.jpg or for cam_003\.png.*--images"):
        read_labels(tmp_path)
    write(tmp_path / "Annotations/cam_003.xml", scene.voc_content([]).replace("stale", "cam_003"))
    assert read_labels(tmp_path).images[2].path.name == "cam_003.jpg"


def test_a_file_on_top_does_not_outrank_another_format(tmp_path):
    scene.voc(tmp_path)
    scene.coco(tmp_path)
    with pytest.raises(PasserbyError, match=r"Pascal VOC.*COCO.*--format"):
        read_labels(tmp_path)


def test_format_settles_rows_that_look_alike(tmp_path):
    write(tmp_path / "walk.txt", "1,1,6,7,9,20,1,1,0,0\n")
    assert read_labels(tmp_path).images[0].people.tolist() == [[6, 7, 15, 27]]
    assert read_labels(tmp_path, format="mot").images[0].people.tolist() == [[5, 6, 14, 26]]


@pytest.mark.parametrize(
    ("stems", "expected"),
    [
        (["1", "2", "3", "cover"], ["1", "2", "3"]),
        (["0", "1", "2", "3"], ["0", "1", "2"]),
        (["9", "10", "11"], ["9", "10", "11"]),
        (["10", "20", "30", "40"], [None] * 3),
        (["a1", "a2", "a3", "b1", "b2", "b3"], [None] * 3),
    ],
    ids=["a stray image", "from 0", "one for each", "a sample", "two cameras"],
)
def test_frames_are_matched_to_images_only_where_that_is_certain(tmp_path, stems, expected):
    write_images(tmp_path / "img1", stems)
    labels = read_labels(write(tmp_path / "gt.txt", scene.mot_content()))
    assert [image.path and image.path.stem for image in labels.images] == expected


def test_mots_hidden_people_are_still_scored(tmp_path):
    path = write(tmp_path / "gt.txt", "1,1,5,5,9,20,1,1,1\n1,2,5,5,9,20,1,1,0\n")
    assert counts(read_labels(path, verbatim=True)) == [(2, 0)]


def test_voc_difficult_people_are_ignored(tmp_path):
    scene.voc(tmp_path)
    write(
        tmp_path / "Annotations/cam_003.xml", scene.voc_content(scene.things(2), "<difficult>1</difficult>")
    )
    assert counts(read_labels(tmp_path)) == [(2, 0), (0, 0), (0, 1)]


def test_cvat_shapes(tmp_path):
    shapes = """<polygon label="person" points="1,2;9,4;5,30"/>
        <ellipse label="person" cx="20" cy="30" rx="5" ry="10"/>
        <box label="person" xtl="40" ytl="40" xbr="80" ybr="50" rotation="90"/>
        <points label="person" points="1,2"/>
        <mask label="person" left="3" top="4" width="5" height="6">
        <attribute name="ignore">true</attribute></mask>"""
    labels = read_labels(
        write(tmp_path / "a.xml", f'<annotations><image name="a">{shapes}</image></annotations>')
    )
    np.testing.assert_allclose(labels.images[0].people, [[1, 2, 9, 30], [15, 20, 25, 40], [55, 25, 65, 65]])
    assert labels.images[0].ignored.tolist() == [[3, 4, 8, 10]]
    assert labels.skipped == {"drawn as points or lines": 1}


def test_labelme_pieces_and_embedded_image(tmp_path):
    picture = write_images(tmp_path / "away") / "cam_003.png"
    pieces = [[[1, 1], [9, 1], [5, 10]], [[2, 20], [8, 20], [5, 30]]]
    shapes = [
        {"label": "person", "points": points, "shape_type": "polygon", "group_id": 0} for points in pieces
    ]
    path = write(
        tmp_path / "a.json", {"shapes": shapes, "imageData": base64.b64encode(picture.read_bytes()).decode()}
    )
    labels = read_labels(path)
    assert labels.images[0].people.tolist() == [[1, 1, 9, 30]]
    assert next(labels.pixels())[0, 0, 0] == 20


def film(path, rows=120, columns=160):
    return footage.write_video(path, [footage.picture(10 * index, rows, columns) for index in range(4)])


def test_frames_come_from_the_video_that_fits(tmp_path):
    path, video = write(tmp_path / "gt.txt", scene.mot_content()), film(tmp_path / "full.mp4")
    film(tmp_path / "small.mp4", 24, 32)
    labels = read_labels(path)
    shuffled = [labels.images[index] for index in (1, 2, 2, 0)]
    assert [round(footage.index_of(pixels), -1) for pixels in labels.pixels(shuffled)] == [10, 20, 20, 0]

    film(tmp_path / "other.mp4")
    with pytest.raises(PasserbyError, match=r"any of full\.mp4, other\.mp4.*--images"):
        read_labels(path).check_images()
    assert read_labels(path, images=video).images[0].path == video


def test_labels_past_the_end_of_the_video(tmp_path):
    film(tmp_path / "full.mp4")
    with pytest.raises(PasserbyError, match=r"no frame 9.*ends at frame 4"):
        list(read_labels(write(tmp_path / "gt.txt", "9,1,5,5,9,20,1\n")).pixels())


@pytest.mark.parametrize(
    ("labelled", "frames"), [([3, 4, 5, 8], [3, 4, 5, 6, 7, 8]), ([10, 20, 35], [10, 20, 35])]
)
def test_frames_that_nobody_labelled_are_not_backgrounds(tmp_path, labelled, frames):
    path = write(tmp_path / "gt.txt", "".join(f"{frame},1,5,5,9,20,1\n" for frame in labelled))
    assert [image.id for image in read_labels(path).images] == frames


def test_several_sequences(tmp_path):
    for name in ("a", "b"):
        scene.mot(tmp_path / name)
    labels = read_labels(tmp_path)
    assert [(image.sequence, image.frame) for image in labels.images[2:4]] == [("a/walk", 3), ("b/walk", 1)]
    assert len({image.id for image in labels.images}) == len({image.path for image in labels.images}) == 6


@pytest.mark.parametrize(
    ("size", "top", "bottom"),
    [((96, 160), 32, 128), ((70, 134), 19, 115), ((64, 128), 16, 112), ((30, 71), 0, 71)],
)
def test_crops(tmp_path, size, top, bottom):
    write_images(tmp_path / "People", size=size)
    write_images(tmp_path / "no_people" / "yard")
    labels = read_labels(tmp_path)
    assert labels.cropped
    assert counts(labels) == [(1, 0)] * 3 + [(0, 0)] * 3
    box = labels.images[0].people[0]
    assert (box[0] + box[2], box[1], box[3]) == pytest.approx((size[0], top, bottom))


def test_crops_need_backgrounds(tmp_path):
    write_images(tmp_path / "pos")
    with pytest.raises(PasserbyError, match="no folder of backgrounds"):
        read_labels(tmp_path)


@pytest.mark.parametrize(
    "subject", [{"image_id": 3}, {"image_id": "cam_003"}, {"image_id": 50, "file_name": "frames/cam_003.png"}]
)
def test_a_detectors_results_as_labels(tmp_path, subject):
    folder = write_images(tmp_path / "frames")
    scores = [(1, 0.9), (1, 0.6), (1, 0.3), (1, 0.01), (3, 0.99)]
    rows = [
        subject | {"category_id": number, "bbox": [5, 5, 9, 20], "score": score} for number, score in scores
    ]
    path = write(tmp_path / "found.json", rows)
    labels = read_labels(path, images=folder)
    assert labels.images[0].path == folder / "cam_003.png"
    assert (counts(labels), labels.skipped) == ([(2, 1)], {"of very low confidence": 1})
    assert counts(read_labels(path, min_confidence=0.8)) == [(1, 2)]


def test_a_detectors_results_on_a_video_as_labels(tmp_path):
    video = film(tmp_path / "walk.mp4")
    rows = [
        {"image_id": frame, "file_name": "walk.mp4", "bbox": [5, 5, 9, 20], "score": 1} for frame in (2, 3)
    ]
    labels = read_labels(write(tmp_path / "found.json", rows))
    assert [(image.path, image.frame, image.in_video) for image in labels.images] == [
        (video, 2, True),
        (video, 3, True),
    ]
