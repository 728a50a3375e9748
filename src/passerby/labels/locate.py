"""Finding the image or video that a label belongs to, after the files have moved between machines."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from passerby.errors import PasserbyError
from passerby.io import files
from passerby.io import images as image_files

IMAGE_SUFFIXES = tuple(image_files.IMAGE_SUFFIXES)
VIDEO_SUFFIXES = tuple(files.VIDEO_SUFFIXES)
# What the data sets call a folder of labels, and the folder of images that mirrors it.
LABEL_FOLDERS = frozenset({"labels", "label", "annotations", "annotation", "label_2", "label_02", "gt"})
IMAGE_FOLDERS = ("images", "JPEGImages", "PNGImages", "image_2", "image_02", "img1", "img", "data", "frames")
NOT_LABELS = re.compile(
    r"(?i)_?(predefined_)?classes|labels|labelmap|names|(readme|licen[cs]e|notes?)\b.*|train|val|valid|test|trainval"
)


def folded(name: str) -> str:
    """A name without the differences that Windows and macOS do not notice, or Label Studio's %C3%A9 for é."""
    return unicodedata.normalize("NFC", unquote(name).replace("\\", "/")).casefold()


def stem_of(name: str) -> str:
    """A name without its image or video extension. Other dots belong to the name."""
    return name.rpartition(".")[0] if name.lower().endswith(IMAGE_SUFFIXES + VIDEO_SUFFIXES) else name


def steps_of(name: str) -> tuple[str, ...]:
    """A path's folders and stem, in the form in which two machines would agree on them."""
    return tuple(step for step in stem_of(folded(name)).split("/") if step not in ("", ".", "..")) or ("",)


def is_label_name(file: Path) -> bool:
    """False for the lists and notes that lie among label files."""
    return not NOT_LABELS.fullmatch(file.stem)


class Locator:
    """Looks names up in cached folder listings, so that 100,000 images cost a few system calls."""

    def __init__(self, images: Path | None) -> None:
        if images is not None and not images.exists():
            raise PasserbyError(f"{images}: no such folder or video")
        self.given = images
        self._listings: dict[tuple[Path, tuple[str, ...]], dict[str, list[str]]] = {}
        self._places: dict[tuple[Path, str, str], list[Path]] = {}

    def image(self, name: str, folder: Path, subset: str = "") -> Path | None:
        """The image that a label file in `folder` calls `name`. Its case and extension may have changed."""
        parent, _, file = name.replace("\\", "/").rpartition("/")
        if (folder, parent, subset) not in self._places:
            self._places[folder, parent, subset] = self._places_for(folder, parent, subset)
        places = self._places[folder, parent, subset]
        key = folded(file)
        for spelling in (file, key, stem_of(key)):
            for place in places:
                if found := self._listing(place).get(spelling):
                    if len(found) > 1:
                        raise PasserbyError(
                            f"the labels of {name} could be for {place / found[0]} or for {found[1]}; "
                            "give a folder that holds only one of them with --images"
                        )
                    return place / found[0]
        anywhere = self._everything_given.get(stem_of(key), [])
        return anywhere[0] if len(anywhere) == 1 else None

    def text_file(self, stem: str, folder: Path) -> Path | None:
        """The .txt file in `folder` that is named after an image."""
        listing = self._listing(folder, (".txt",))
        found = listing.get(f"{stem}.txt") or listing.get(folded(f"{stem}.txt"))
        return folder / found[0] if found else None

    def image_folders(self, folder: Path, subset: str = "") -> list[Path]:
        """Where the images of the labels in `folder` may be, likeliest first."""
        parts = Path(os.path.abspath(folder)).parts  # noqa: PTH100 - links must not be followed
        depths = [depth for depth, part in enumerate(parts) if part.lower() in LABEL_FOLDERS][-1:]
        if self.given is not None:
            mirrored = [self.given.joinpath(*parts[depth + 1 :]) for depth in depths]
            roots = [*mirrored, self.given / parts[-1], self.given]
        else:
            mirrored = [
                Path(*parts[:at], name, *below)
                for at in depths
                for below in (parts[at + 1 :], ())
                for name in IMAGE_FOLDERS
            ]
            inside = [folder / name for name in IMAGE_FOLDERS]
            beside = [Path(*parts[:-1], name) for name in IMAGE_FOLDERS]
            roots = [folder, *mirrored, *inside, *beside, Path(*parts[:-1])]
        roots = [root / subset for root in roots] + roots
        return [root for root in dict.fromkeys(roots) if root.is_dir()]

    def videos(self, *folders: Path) -> list[Path]:
        """The video that the user gave, or else those in the first folder that has any."""
        if self.given is not None and self.given.is_file():
            return [self.given]
        return next(filter(None, map(self.videos_in, [self.given] if self.given else folders)), [])

    def videos_in(self, folder: Path) -> list[Path]:
        return [
            folder / name for name in sorted(self._names(folder)) if name.lower().endswith(VIDEO_SUFFIXES)
        ]

    def images_in(self, folder: Path) -> list[Path]:
        return [folder / name for name in sorted({*chain(*self._listing(folder).values())})]

    def _places_for(self, folder: Path, parent: str, subset: str) -> list[Path]:
        # A path from another machine is right only in its tail, so try ever shorter tails.
        spellings = [[step for step in text.split("/") if step] for text in (parent, unquote(parent))]
        tails = [steps[start:] for start in range(len(spellings[1]) + 1) for steps in spellings]
        roots = self.image_folders(folder, subset)
        places = [Path(parent)] if self.given is None and Path(parent).is_absolute() else []
        places += [root.joinpath(*tail) for tail in tails for root in roots]
        return [place for place in dict.fromkeys(places) if self._listing(place)]

    def _listing(self, folder: Path, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> dict[str, list[str]]:
        """The files of one kind in a folder, each under its own name, its folded name and its folded stem."""
        if (folder, suffixes) not in self._listings:
            names = [name for name in sorted(self._names(folder)) if name.lower().endswith(suffixes)]
            loose = defaultdict(list)
            for name in names:
                for key in {folded(name), stem_of(folded(name))}:
                    loose[key].append(name)
            self._listings[folder, suffixes] = dict(loose) | {name: [name] for name in names}
        return self._listings[folder, suffixes]

    @staticmethod
    def _names(folder: Path) -> list[str]:
        try:
            return [name for name in os.listdir(folder) if name[0] != "."]  # noqa: PTH208 - names are enough
        except (OSError, ValueError):
            return []

    @cached_property
    def _everything_given(self) -> dict[str, list[Path]]:
        by_stem = defaultdict(list)
        for path in image_files.list_images(self.given) if self.given and self.given.is_dir() else []:
            by_stem[stem_of(folded(path.name))].append(path)
        return by_stem
