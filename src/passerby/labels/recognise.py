"""`read_labels`: from a file or folder to the reader of its format."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from passerby.errors import PasserbyError
from passerby.io.files import StrPath, list_files
from passerby.io.images import list_images
from passerby.labels import (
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
from passerby.labels.classes import Classes
from passerby.labels.collector import Collector
from passerby.labels.labelled import Labels
from passerby.labels.locate import Locator, is_label_name
from passerby.labels.parsing import json_of, rows_in, text_of
from passerby.labels.parts import FOR_TRAINING, one_part, part_named
from passerby.labels.sniff import SUFFIXES, Format, format_of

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
ROWS_OF_NUMBERS = (Format.YOLO, Format.MOT, Format.VISDRONE, Format.VISDRONE_VIDEO)
YAML = (".yaml", ".yml")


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
    `split` that it has is read. `format` names the format, where that is in doubt. Where a detector made the
    labels, its boxes of `min_confidence` or more are people. Boxes that are empty or outside their image are
    counted in `Labels.skipped`, and dropped unless `verbatim`. That is for scoring: it also keeps as people
    those who are too hidden to learn from, where the format's benchmark requires them.
    """
    source = Path(path)
    if not source.exists():
        raise PasserbyError(f"{source}: no such file or folder")
    splits = [_split_named(name) for name in ([split] if isinstance(split, str) else split)]
    wanted = _format_named(format) if format else None
    locator = Locator(Path(images) if images else None)
    into = Collector(source, Classes(classes), locator, min_confidence, verbatim=verbatim)

    if dataset := _yolo_dataset(source) if wanted in (None, Format.YOLO) else None:
        title = f"YOLO ({yolo.read_dataset(dataset, into, splits)})"
    elif source.is_dir():
        kind, files = _folder_contents(into, wanted)
        part, files = one_part(source, files, splits, by_file_name=kind in ONE_FILE_A_SET)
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
    return into.labels(title, need_people=need_people)


def _format_named(name: str) -> Format:
    known = {kind.name.lower().replace("_", "-"): kind for kind in READERS}
    if name.lower() not in known:
        raise PasserbyError(f"there is no label format '{name}'; choose from {', '.join(known)}")
    return known[name.lower()]


def _split_named(name: str) -> str:
    if not (part := part_named(name)):
        raise PasserbyError(f"there is no split '{name}'; choose from train, val, test")
    return part


def _yolo_dataset(source: Path) -> Path | None:
    if not source.is_dir():
        return source if source.suffix.lower() in YAML else None
    files = sorted(
        file for file in source.glob("[!.]*") if file.suffix.lower() in YAML and yolo.is_dataset(file)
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
    clue = ""
    if file.suffix.lower() == ".json":
        json_of(file, object)
    elif file.suffix.lower() == ".txt" and (row := next(rows_in(text_of(file)), None)):
        clue = f"; line {row[0]} reads {' '.join(row[1])[:80]!r}"
    return PasserbyError(
        f"{file} is not in a known label format (COCO, YOLO, Pascal VOC, PASCAL 1.00, MOT, KITTI, CVAT, "
        f"LabelMe, VisDrone or Caltech){clue}"
    )


def _folder_contents(into: Collector, wanted: Format | None) -> tuple[Format, list[Path]]:
    source = into.source
    kinds = {file: format_of(file) for file in list_files(source, SUFFIXES)}
    kinds = {file: kind for file, kind in kinds.items() if kind in READERS or is_label_name(file)}
    found = _by_format(kinds, wanted)
    if not found:
        pictures = list_images(source) if wanted in (None, Format.CROPS) else []
        if any(crops.kind_of(picture, into) for picture in pictures):
            return Format.CROPS, pictures
        raise _no_labels(source, kinds, wanted)
    if len(found) > 1:
        examples = (f"{kind.value} ({files[0].relative_to(source)})" for kind, files in found.items())
        raise PasserbyError(
            f"{source} holds {' and '.join(examples)}; give the file or subfolder, or choose with --format"
        )
    ((kind, files),) = found.items()
    return kind, sorted({*files, *_companions(kind, files, kinds, into)}, key=lambda file: file.parts)


def _by_format(kinds: dict[Path, Format], wanted: Format | None) -> dict[Format, list[Path]]:
    """The files that could be the labels. A detector's output often lies beside them, and is left out."""
    found = defaultdict(list)
    for file, kind in kinds.items():
        if kind in READERS and wanted in (None, kind):
            found[kind].append(file)
    # Even a damaged gt.txt is the truth: det.txt must never be read in its place.
    truths = [
        file
        for file, kind in kinds.items()
        if file.name.lower() == "gt.txt" and (kind is Format.MOT or kind not in READERS)
    ]
    if truths and wanted in (None, Format.MOT):
        found[Format.MOT] = truths
    if not found and wanted in ROWS_OF_NUMBERS:  # their rows can look alike, so the user's word decides
        return (
            {wanted: files} if (files := [file for file in kinds if kinds[file] in ROWS_OF_NUMBERS]) else {}
        )
    outputs = (Format.RESULTS,) if truths else (Format.RESULTS, Format.MOT)
    return {kind: files for kind, files in found.items() if kind not in outputs} or dict(found)


def _companions(
    kind: Format, files: list[Path], kinds: dict[Path, Format], into: Collector
) -> Iterator[Path]:
    """The empty and damaged files that belong with `files`, though their content cannot say so."""
    folders, suffix = {file.parent for file in files}, files[0].suffix.lower()
    sequences = {file.parent for file in files if file.name.lower() != "gt.txt"}
    for file, its_kind in kinds.items():
        if file.suffix.lower() != suffix or its_kind in (kind, Format.FOREIGN, *ONE_FILE_A_SET):
            continue
        if kind in ONE_FILE_AN_IMAGE:
            # The reader names the line at fault. An empty file is an image with nobody, wherever it lies.
            if file.parent in folders or (
                its_kind is Format.BLANK and into.locator.image(file.stem, file.parent)
            ):
                yield file
        elif its_kind is Format.UNCLEAR and (kind in ONE_FILE_A_SET or file.parent in sequences):
            raise _unrecognised(file, its_kind)  # passed over, it might leave the test part to be trained on


def _no_labels(source: Path, kinds: dict[Path, Format], wanted: Format | None) -> PasserbyError:
    if wanted:
        return PasserbyError(f"{source} holds no {wanted.value} labels")
    if odd := [file for file, kind in kinds.items() if kind is Format.UNCLEAR]:
        return _unrecognised(odd[0], Format.UNCLEAR)
    if Format.BLANK in kinds.values():
        return PasserbyError(f"{source} has no people: its label files are all empty")
    return PasserbyError(f"{source} holds no label files, nor folders of crops such as pos/ and neg/")
