"""One small scene, written out in each label format."""

import json

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 160, 120
# Three frames of left, top, right, bottom. The second has nobody; the first also has a car.
PEOPLE = [[(10, 20, 30, 70), (100, 10, 124, 70)], [], [(40, 30, 56, 66)]]
CAR = (60, 80, 120, 110)
STEMS = ["cam_001", "cam_002", "cam_003"]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def write_images(folder, stems=STEMS, suffix=".png", size=(WIDTH, HEIGHT)):
    """Each image is a flat grey of ten times its position."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, stem in enumerate(stems):
        Image.new("L", size, 10 * index).save(folder / f"{stem}{suffix}")
    return folder


def things(index, person="person", car="car"):
    return [(person, box) for box in PEOPLE[index]] + [(car, CAR)] * (index == 0)


def xywh(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def each_image(folder, suffix, content):
    for index, stem in enumerate(STEMS):
        write(folder / f"{stem}{suffix}", content(index))


def lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def coco_content(person="person"):
    return {
        "images": [
            {"id": 7 * (index + 1), "file_name": f"images/{stem}.png", "width": WIDTH, "height": HEIGHT}
            for index, stem in enumerate(STEMS)
        ],
        "annotations": [
            {"image_id": 7 * (index + 1), "category_id": number, "bbox": xywh(box)}
            for index in range(3)
            for number, box in things(index, 1, 2)
        ],
        "categories": [{"id": 1, "name": person}, {"id": 2, "name": "car"}],
    }


def coco(root):
    write_images(root / "images")
    return write(root / "truth.json", coco_content())


def yolo_row(number, box):
    left, top, right, bottom = np.divide(box, (WIDTH, HEIGHT) * 2)
    return number, (left + right) / 2, (top + bottom) / 2, right - left, bottom - top


def yolo(root):
    write_images(root / "images" / "train")
    each_image(root / "labels" / "train", ".txt", lambda i: lines(yolo_row(*one) for one in things(i, 1, 0)))
    return write(
        root / "data.yaml", "path: C:\\sets\\walk\ntrain: images/train\nnames:\n  0: car\n  1: Person\n"
    )


def darknet(root):
    each_image(write_images(root / "obj"), ".txt", lambda i: lines(yolo_row(*one) for one in things(i, 1, 0)))
    write(root / "obj.names", "car\nPEDESTRIAN\n")
    return root


def yolo_polygons(root):
    def outline(number, box):
        left, top, right, bottom = np.divide(box, (WIDTH, HEIGHT) * 2)
        return number, left, top, right, (top + bottom) / 2, left, bottom

    write_images(root / "images")
    each_image(root / "labels", ".txt", lambda i: lines(outline(*one) for one in things(i, 0, 1)))
    write(root / "labels" / "classes.txt", "people\ncar\n")
    return root / "labels"


def voc_content(objects, extra=""):
    def bndbox(box):
        return "".join(
            f"<{tag}>{value}</{tag}>"
            for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
        )

    part = f"<part><name>head</name><bndbox>{bndbox((1, 1, 3, 3))}</bndbox></part>"
    listed = "".join(
        f"<object><name>{name}</name>{extra}{part}<bndbox>{bndbox(box)}</bndbox></object>\n"
        for name, box in objects
    )
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation>\n<filename>stale.jpg</filename>{size}\n{listed}</annotation>"


def voc(root):
    write_images(root / "JPEGImages")
    each_image(root / "Annotations", ".xml", lambda index: voc_content(things(index)))
    write(root / "ImageSets" / "Main" / "person_train.txt", "cam_001 1\ncam_002 -1\n")
    return root


def pascal(root):
    def content(index):
        return lines(
            [
                ["# Compatible with PASCAL Annotation Version 1.00"],
                [f'Image filename : "Elsewhere/PNGImages/{STEMS[index]}.png"'],
                [f"Image size (X x Y x C) : {WIDTH} x {HEIGHT} x 3"],
                ["# Top left pixel co-ordinates : (1, 1)"],
                *(
                    [
                        f'Bounding box for object 1 "{name}" (Xmin, Ymin) - (Xmax, Ymax)'
                        f" : {(a + 1, b + 1)} - {(c, d)}"
                    ]
                    for name, (a, b, c, d) in things(index, "PASpersonWalking", "PAScar")
                ),
            ]
        )

    write_images(root / "PNGImages")
    each_image(root / "Annotation", ".txt", content)
    return root / "Annotation"


def mot_content():
    rows = [
        (index + 1, 1, box[0] + 1, box[1] + 1, *xywh(box)[2:], 1, number, 1.0)
        for index in range(3)
        for number, box in things(index, 1, 3)
    ]
    return lines([*rows, (2, 2, 61, 81, 60, 30, 0, 3, 1.0)], ",")


def mot(root):
    write_images(root / "walk" / "img1", ["000001", "000002", "000003"])
    write(root / "walk" / "gt" / "gt.txt", mot_content())
    write(root / "walk" / "det" / "det.txt", "1,-1,5,5,9,30,0.9,-1,-1,-1\n")
    return root / "walk"


def kitti_row(name, box):
    return name, 0.0, 0, -0.2, *box, 1.8, 0.5, 1.2, 1.8, 1.5, 8.4, 0.0


def kitti(root):
    write_images(root / "image_2")
    each_image(
        root / "label_2", ".txt", lambda i: lines(kitti_row(*one) for one in things(i, "Pedestrian", "Car"))
    )
    write(root / "calib" / "cam_001.txt", "P0: 7 0 6 0 0 7 1 0 0 0 1 0\n")
    return root


def kitti_tracking(root):
    write_images(root / "image_02" / "0004", ["000000", "000001", "000002"])
    rows = [(index, 1, *kitti_row(*one)) for index in range(3) for one in things(index, "Pedestrian", "Car")]
    return write(root / "label_02" / "0004.txt", lines([*rows, (1, 2, *kitti_row("Car", CAR))]))


def cvat_box(box, attributes):
    return '<box {} xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(attributes, *box)


def cvat(root):
    write_images(root / "images")
    images = "".join(
        f'<image id="{index}" name="{stem}.png" width="{WIDTH}" height="{HEIGHT}">'
        + "".join(cvat_box(box, f'label="{name}"') for name, box in things(index))
        + "</image>\n"
        for index, stem in enumerate(STEMS)
    )
    return write(root / "annotations.xml", f"<annotations><version>1.1</version>\n{images}</annotations>")


def cvat_tracks(root):
    write_images(root / "images", ["frame_000010", "frame_000013", "frame_000016"], ".PNG")
    tracks = "".join(
        f'<track label="{name}">'
        + cvat_box(box, f'frame="{10 + 3 * index}" outside="0"')
        + cvat_box(box, f'frame="{13 + 3 * index}" outside="1"')
        + "</track>\n"
        for index in range(3)
        for name, box in things(index)
    )
    task = "<start_frame>10</start_frame><stop_frame>16</stop_frame><frame_filter>step=3</frame_filter>"
    return write(
        root / "annotations.xml", f"<annotations><meta><task>{task}</task></meta>\n{tracks}</annotations>"
    )


def labelme(root):
    def content(index):
        # A rectangle keeps its corners in the order in which they were drawn.
        shapes = [
            {"label": name, "points": [box[2:], box[:2]], "shape_type": "rectangle"}
            for name, box in things(index)
        ]
        return {"shapes": shapes, "imagePath": f"..\\pictures\\{STEMS[index]}.png", "imageData": None}

    write_images(root / "pictures")
    each_image(root / "drawn", ".json", content)
    return root / "drawn"


def visdrone(root):
    write_images(root / "images")
    each_image(
        root / "annotations",
        ".txt",
        lambda i: lines(((*xywh(box), 1, n, 0, 1) for n, box in things(i, 2, 4)), ","),
    )
    return root


def visdrone_video(root):
    write_images(root / "sequences" / "uav01", ["0000001", "0000002", "0000003"])
    rows = [(index + 1, 0, *xywh(box), 1, n, 0, 0) for index in range(3) for n, box in things(index, 1, 4)]
    write(root / "annotations" / "uav01.txt", lines([*rows, (2, 5, *xywh(CAR), 1, 4, 0, 0)], ","))
    return root


def bbgt(root):
    write_images(root / "images")
    header = "% bbGt version=3\n"
    each_image(
        root / "annotations",
        ".txt",
        lambda i: header + lines((name, *xywh(box), *[0] * 7) for name, box in things(i)),
    )
    return root


def vbb(root):
    from scipy.io import savemat

    write_images(root / "images", [f"set00_V000_I{frame:05d}" for frame in (1, 3, 5)])
    frames = np.full((1, 6), None)
    fields = [(name, "O") for name in ("id", "pos", "occl", "lock", "posv")]
    for frame in range(6):
        rows = [(number, xywh(box), 0, 0, [0, 0, 0, 0]) for number, box in things(frame // 2, 1, 3)]
        frames[0, frame] = np.array(rows, fields) if rows else np.empty((0, 0))
    path = root / "annotations" / "set00" / "V000.vbb"
    path.parent.mkdir(parents=True)
    savemat(
        path, {"A": {"objLists": frames, "objLbl": np.array(["person", np.empty((0, 0)), "car"], object)}}
    )
    return root


WRITERS = [
    *(coco, yolo, darknet, yolo_polygons, voc, pascal, mot, kitti, kitti_tracking, cvat, cvat_tracks),
    *(labelme, visdrone, visdrone_video, bbgt, vbb),
]
