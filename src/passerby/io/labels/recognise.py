"""`read_labels`: from a file or folder to the reader of its format."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from passerby.errors import PasserbyError
from passerby.io.files import StrPath, list_files
from passerby.io.images import list_images
from passerby.io.labels import (
    caltech,
    coco,
    crops,
    cvat,
    detected,
    kitti,
    labelme,
    mot,
    pascal,
    visdrone,
    voc,
    yolo,
)
from passerby.io.labels.classes import Classes
from passerby.io.labels.collector import Collector
from passerby.io.labels.labelled import Labels
from passerby.io.labels.locate import Locator, is_label_name
from passerby.io.labels.parsing import json_of, text_of
from passerby.io.labels.sniff import SUFFIXES, Format, format_of, is_yolo_dataset

READERS: dict[Format, Callable[[list[Path], Collector], None]] = {
    Format.COCO: coco.read,
    Format.RESULTS: detected.read,
    Format.YOLO: yolo.read,
    Format.VOC: voc.read,
    Format.PASCAL: pascal.read,
    Format.MOT: mot.read,
    Format.KITTI: kitti.read_images,
    Format.KITTI_TRACKING: kitti.read_videos,
    Format.CVAT: cvat.read,
    Format.LABELME: labelme.read,
    Format.VISDRONE: visdrone.read_images,
    Format.VISDRONE_VIDEO: visdrone.read_videos,
    Format.BBGT: caltech.read_bbgt,
    Format.VBB: caltech.read_vbb,
    Format.CROPS: crops.read,
}
ONE_FILE_A_SET = (Format.COCO, Format.CVAT, Format.RESULTS)
ONE_FILE_AN_IMAGE = (
    Format.YOLO,
    Format.VOC,
    Format.PASCAL,
    Format.KITTI,
    Format.LABELME,
    Format.VISDRONE,
    Format.BBGT,
)
YAML = (".yaml", ".yml")
SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
FOR_TRAINING, FOR_SCORING = ("train", "val", "test"), ("val", "test", "train")


def read_labels(
    path: StrPath,
    *,
    classes: str | int | Iterable[str | int] | None = None,
    images: StrPath | None = None,
    split: str | Sequence[str] = FOR_TRAINING,
    format: str | None = None,
    min_confidence: float = 0.5,
    verbatim: bool = False,
    need_people: bool = True,
) -> Labels:
    """Read a file or folder of labels in any known format. The images need not be present.

    `classes` names or numbers the classes that are people, instead of the usual names. `images` is the
    folder of images, or the video, if it is not beside the labels. Of a data set in parts, the first of
    `split` that it has is read. `format` chooses between formats in one folder. Where a detector made the
    labels, its boxes of `min_confidence` or more are people. Boxes that are empty or outside their image are
    counted in `Labels.skipped`, and dropped unless `verbatim`.
    """
    source = Path(path)
    if not source.exists():
        raise PasserbyError(f"{source}: no such file or folder")
    splits = [_split_named(name) for name in ([split] if isinstance(split, str) else split)]
    wanted = _format_named(format) if format else None
    into = Collector(source, Classes(classes), Locator(Path(images) if images else None), min_confidence)

    if dataset := _yolo_dataset(source) if wanted in (None, Format.YOLO) else None:
        title = f"YOLO ({yolo.read_dataset(dataset, into, splits)})"
    elif source.is_dir():
        kind, files = _folder_contents(into, wanted)
        part, files = _one_split(source, files, splits, by_file_name=kind in ONE_FILE_A_SET)
        if kind in ONE_FILE_A_SET and len(files) > 1:
            names = ", ".join(str(file.relative_to(source)) for file in files[:5])
            raise PasserbyError(f"{source} holds several {kind.value} files ({names}); give one of them")
        READERS[kind](files, into)
        title = f"{kind.value} ({part})" if part else kind.value
    else:
        kind = wanted or format_of(source)
        if kind not in READERS or kind is Format.CROPS:
            raise _unrecognised(source, kind)
        READERS[kind]([source], into)
        title = kind.value
    return into.labels(title, verbatim=verbatim, need_people=need_people)


def _format_named(name: str) -> Format:
    known = {kind.name.lower().replace("_", "-"): kind for kind in READERS}
    if name.lower() not in known:
        raise PasserbyError(f"there is no label format '{name}'; choose from {', '.join(known)}")
    return known[name.lower()]


def _split_named(name: str) -> str:
    if not (match := SPLIT.fullmatch(name.lower())):
        raise PasserbyError(f"there is no split '{name}'; choose from train, val, test")
    return match[1]


def _yolo_dataset(source: Path) -> Path | None:
    if not source.is_dir():
        return source if source.suffix.lower() in YAML else None
    files = sorted(
        file for file in source.glob("[!.]*") if file.suffix.lower() in YAML and is_yolo_dataset(file)
    )
    if len(files) > 1:
        raise PasserbyError(
            f"{source} holds several data sets ({', '.join(file.name for file in files)}); give one"
        )
    return files[0] if files else None


def _unrecognised(file: Path, kind: Format) -> PasserbyError:
    """Parsing the file in full may name the fault; failing that, say what is read."""
    if kind is Format.BLANK:
        return PasserbyError(f"{file} is empty, so it has no people")
    if file.suffix.lower() == ".json":
        json_of(file, object)
    elif file.suffix.lower() == ".txt":
        text_of(file)
    return PasserbyError(
        f"{file} is not in a known label format: COCO, YOLO, Pascal VOC, PASCAL 1.00, MOT, KITTI, CVAT, "
        "LabelMe, VisDrone or Caltech"
    )


def _folder_contents(into: Collector, wanted: Format | None) -> tuple[Format, list[Path]]:
    source = into.source
    kinds = {file: format_of(file) for file in list_files(source, SUFFIXES)}
    kinds = {file: kind for file, kind in kinds.items() if kind in READERS or is_label_name(file)}
    # Were a damaged file passed over, a detector's output or the test part might be read in its place.
    kinds |= {
        file: Format.MOT for file, kind in kinds.items() if kind not in READERS and file.name == "gt.txt"
    }
    found = _by_format(kinds)
    if wanted is not None:
        found = {kind: files for kind, files in found.items() if kind is wanted}
    if not found:
        pictures = list_images(source) if wanted in (None, Format.CROPS) else []
        if any(crops.kind_of(picture, into) for picture in pictures):
            return Format.CROPS, pictures
        if wanted is None and (odd := [file for file, kind in kinds.items() if kind is Format.UNCLEAR]):
            raise _unrecognised(odd[0], Format.UNCLEAR)
        if wanted is None and Format.BLANK in kinds.values():
            raise PasserbyError(f"{source} has no people: its label files are all empty")
        what = (
            f"{wanted.value} labels" if wanted else "label files, nor folders of crops such as pos/ and neg/"
        )
        raise PasserbyError(f"{source} holds no {what}")

    kind = _likeliest(source, found)
    files = found[kind]
    if kind in ONE_FILE_AN_IMAGE:  # an empty file is an image without people, even in a folder of its own
        suffix = files[0].suffix.lower()
        blank = [file for file in kinds if kinds[file] is Format.BLANK and file.suffix.lower() == suffix]
        files = list({*files, *(file for file in blank if into.locator.image(file.stem, file.parent))})
    elif files[0].name != "gt.txt":
        folders = {file.parent for file in files}
        for file, its_kind in kinds.items():
            akin = file.suffix == files[0].suffix and (kind in ONE_FILE_A_SET or file.parent in folders)
            if its_kind is Format.UNCLEAR and akin:
                raise _unrecognised(file, its_kind)
    return kind, sorted(files, key=lambda file: file.parts)


def _by_format(kinds: dict[Path, Format]) -> dict[Format, list[Path]]:
    """Group the files. Among files for single images, an odd one is damaged, and its reader must say how."""
    neighbours = defaultdict(list)
    for file, kind in kinds.items():
        if kind is not Format.FOREIGN:
            neighbours[file.parent, file.suffix.lower()].append(file)
    found = defaultdict(list)
    for files in neighbours.values():
        votes = Counter(kinds[file] for file in files if kinds[file] in ONE_FILE_AN_IMAGE)
        for file in files:
            kind = votes.most_common(1)[0][0] if votes and kinds[file] not in ONE_FILE_A_SET else kinds[file]
            if kind in READERS:
                found[kind].append(file)
    return dict(found)


def _likeliest(source: Path, found: dict[Format, list[Path]]) -> Format:
    # A detector's output often lies beside the labels, and must not be mistaken for them.
    if truths := [file for file in found.get(Format.MOT, []) if file.stem.lower() == "gt"]:
        found[Format.MOT] = truths
    outputs = (Format.RESULTS,) if truths else (Format.RESULTS, Format.MOT)
    kinds = [kind for kind in found if kind not in outputs] or list(found)
    on_top = [
        kind
        for kind in kinds
        if kind in ONE_FILE_A_SET and any(file.parent == source for file in found[kind])
    ]
    if len(kinds := on_top or kinds) > 1:
        examples = " and ".join(f"{kind.value} ({found[kind][0].relative_to(source)})" for kind in kinds[:3])
        raise PasserbyError(f"{source} holds {examples}; give the file or subfolder, or choose with --format")
    return kinds[0]


def _one_split(
    source: Path, files: list[Path], splits: Sequence[str], *, by_file_name: bool
) -> tuple[str, list[Path]]:
    """Keep one part of a set that comes as train, val and test, lest a model be trained on its own test."""
    parts = defaultdict(list)
    for file in files:
        named = SPLIT.findall(str((file if by_file_name else file.parent).relative_to(source)).lower())
        parts[named[-1] if named else ""].append(file)
    unnamed = parts.pop("", [])
    if not parts or (len(parts) + bool(unnamed) == 1 and len(splits) > 1):
        return "", files
    if unnamed and not (by_file_name and "train" in parts):
        parts["train"] += unnamed
    split = next((split for split in splits if split in parts), None)
    if split is None:
        raise PasserbyError(f"{source} has no '{splits[0]}' part, only {', '.join(parts)}")
    return split, parts[split]
