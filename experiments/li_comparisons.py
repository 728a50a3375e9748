"""Li et al. (2018): the teachers and their fusion, three resolutions (figure 5), and noise."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from experiments import li_bundled
from experiments import li_data as li
from experiments.context import Context
from experiments.plots import over_seeds, plot_det, write_table
from passerby import fdml
from passerby.arrays import Floats, Integers, Pixels

SHAPES = ((20, 10), (16, 8), (10, 5))
NOISES = {
    "none": (0, False),
    "10": (10, False),
    "20": (20, False),
    "40": (40, False),
    "40, fixed": (40, True),
}
_FUSED = "Fused F-DML has 150 exemplars and four teachers, on 1,208 people and 2,436 backgrounds."


def _taught_rows(context: Context) -> Integers:
    """A quarter of the training set, since VGG16 is slow: half the people and a fifth of the rest."""
    is_person = li.training(context).is_person
    return np.concatenate([np.flatnonzero(is_person)[::2], np.flatnonzero(~is_person)[::5]])


@cache
def _teachers(context: Context) -> dict[str, Floats]:
    pairs, teachers = li.training(context)[_taught_rows(context)], fdml.teachers

    def kept(key: str, describe: Any) -> Floats:
        return context.cached(f"li-teacher-{key}", lambda: {"features": describe(pairs.pixels)})["features"]

    return {
        "HOG+LUV": teachers.hog_luv(pairs.pixels),
        "VGG16 fc7": kept("vgg16", teachers.vgg16_fc7),
        "Sketch Tokens": kept(
            "tokens", lambda pixels: teachers.SketchTokens.fit(context.data / "bsds")(pixels)
        ),
        "tangent covariances": teachers.tangent_covariances(pairs.pixels, pairs.pixels[pairs.is_person]),
    }


def _fit(context: Context, shape: li.Shape, teachers: Any, selection: str = "iterative") -> list[Any]:
    """A model for each seed."""
    rows, pairs = _taught_rows(context), li.training(context)
    features = fdml.raw_pixels(li.shrunk_training(context, shape)[rows])
    return [
        fdml.FDMLClassifier(selection=selection, random_state=seed).fit(
            features, pairs.is_person[rows], teachers, pairs.groups[rows]
        )
        for seed in context.seeds
    ]


def _curves(test: li.Windows, models: list[Any]) -> Floats:
    return li.curves(test, fdml.raw_pixels, [model.decision_function for model in models])


def _teacher_error(features: Floats, pairs: li.Windows) -> float:
    """How often a teacher itself is wrong, in its PLSR space, on groups that it has not seen."""
    from sklearn.model_selection import GroupKFold
    from sklearn.neighbors import KNeighborsClassifier

    errors = []
    for seen, unseen in GroupKFold(4).split(features, groups=pairs.groups):
        space = fdml.fit_plsr(features[seen], pairs.is_person[seen]).transform(features)
        vote = KNeighborsClassifier().fit(space[seen], pairs.is_person[seen])
        errors.append(1 - vote.score(space[unseen], pairs.is_person[unseen]))
    return float(np.mean(errors))


def _students(context: Context, selection: str) -> dict[str, Floats]:
    pairs, teachers = li.training(context)[_taught_rows(context)], _teachers(context)
    lessons = {
        **teachers,
        "all four, fused": list(teachers.values()),
        "control: the LR pixels": None,
        "control: the labels": pairs.is_person[:, None].astype(float),
    }
    models = {name: _fit(context, li.LOW, lesson, selection) for name, lesson in lessons.items()}
    misses = _curves(li.held_apart(context), [model for seeds in models.values() for model in seeds])
    return dict(zip(models, np.split(misses, len(models)), strict=True)) | {
        "weights": np.array([model.weights_ for model in models["all four, fused"]]).T,
        "errors": np.array([_teacher_error(features, pairs) for features in teachers.values()]),
    }


def teachers_and_fusion(context: Context) -> None:
    iterative, clustered = (
        li.cached_curves(context, f"teachers-{selection}", partial(_students, context, selection))
        for selection in ("iterative", "cluster")
    )
    details = (
        list(map(over_seeds, row))
        for row in zip(iterative.pop("errors"), iterative.pop("weights"), strict=True)
    )
    rows = [
        [name, li.summary(misses), li.summary(clustered[name]), *next(details, ["", ""])]
        for name, misses in iterative.items()
    ]
    panels = {
        "Iterative exemplars": (li.RATES, iterative),
        "Clustered exemplars": (li.RATES, {name: clustered[name] for name in iterative}),
    }
    plot_det(context.out / "li-teachers.png", panels)
    note = (
        f"{li.MEASURE} Windows are 20x10, with 150 exemplars chosen from 1,208 people and 2,436 "
        "backgrounds. A teacher's own error is that of a vote of 5 neighbours in its PLSR space, over "
        "four folds of those pairs. The weights are those with iterative exemplars."
    )
    header = ["Teacher", "Iterative exemplars", "Clustered exemplars", "Own error, %", "Weight when fused, %"]
    write_table(context.out / "li-teachers.md", header, rows, note)


def _trained_here(context: Context, shape: li.Shape) -> dict[str, Floats]:
    test, low = li.held_apart(context, shape), li.shrunk_training(context, shape)
    hog = li.hog_svm(li.upscaled_hog(low), li.training(context).is_person)
    return {
        "F-DML as written, fused": _curves(test, _fit(context, shape, list(_teachers(context).values()))),
        "HOG + SVM, trained at this size": li.curves(test, li.upscaled_hog, [hog]),
    }


def _bundled(context: Context, model: Any, shape: li.Shape) -> dict[str, Floats]:
    scorers = {
        "bundled dense network": partial(li_bundled.dense_votes, model),
        "bundled rescorer": partial(li_bundled.rescorer_votes, model),
    }
    misses = li.curves(li.held_apart(context, shape), np.asarray, list(scorers.values()))
    return dict(zip(scorers, misses[:, None], strict=True))


def figure_5(context: Context) -> None:
    """The bundled model's curves are kept under its fingerprint, so a new model reruns only those."""
    from passerby import Model

    model, found = Model.bundled(), {}
    for shape in SHAPES:
        size = "{}x{}".format(*shape)
        found[size] = li.cached_curves(context, size, partial(_trained_here, context, shape))
        found[size] |= li.cached_curves(
            context, f"{size}-{model.fingerprint}", partial(_bundled, context, model, shape)
        )
    plot_det(context.out / "li-figure-5.png", {size: (li.RATES, curves) for size, curves in found.items()})
    rows = [[label, *(li.summary(curves[label]) for curves in found.values())] for label in found["20x10"]]
    note = (
        f"{li.MEASURE} The whole 128x64 window is shrunk to each size. {_FUSED} HOG + SVM learns "
        f"from all 14,596 windows. The bundled model ({model.fingerprint}) is one training run, the same at "
        "every size."
    )
    write_table(context.out / "li-figure-5.md", ["Method", *found], rows, note)


def _noisy(pixels: Pixels, deviation: float, fixed: bool, seed: int) -> Pixels:
    """Gaussian noise: drawn afresh for each window, or one `fixed` pattern, which no seed changes."""
    shape = pixels.shape[1:] if fixed else pixels.shape
    noise = np.random.default_rng(0 if fixed else seed).standard_normal(shape, np.float32) * deviation
    noisy = pixels + (noise + 0.5)
    return np.clip(noisy, 0, 255, out=noisy).astype(np.uint8)


def _under_noise(context: Context, deviation: float, fixed: bool) -> dict[str, Floats]:
    test, is_person = li.held_apart(context), li.training(context).is_person
    test = replace(test, pixels=_noisy(test.pixels, deviation, fixed, seed=1))
    low = _noisy(li.shrunk_training(context), deviation, fixed, seed=2)
    models, raw = [li.fit_dml(context, seed, low) for seed in context.seeds], fdml.raw_pixels(low)
    votes = [li.knn(raw[model.exemplar_indices_], is_person[model.exemplar_indices_]) for model in models]
    return {
        "F-DML, 150": _curves(test, models),
        "raw + kNN, same 150": li.curves(test, fdml.raw_pixels, votes),
        "raw + SVM, all": li.curves(test, fdml.raw_pixels, [li.raw_svm(raw, is_person)]),
        "upscaled HOG + SVM, all": li.curves(
            test, li.upscaled_hog, [li.hog_svm(li.upscaled_hog(low), is_person)]
        ),
    }


def noise(context: Context) -> None:
    found = {
        name: li.cached_curves(
            context, f"noise-{deviation}-{fixed}", partial(_under_noise, context, deviation, fixed)
        )
        for name, (deviation, fixed) in NOISES.items()
    }
    panels = {f"Noise: {name}": (li.RATES, found[name]) for name in ("none", "40", "40, fixed")}
    plot_det(context.out / "li-noise.png", panels)
    rows = [[name, *map(li.summary, curves.values())] for name, curves in found.items()]
    note = (
        f"{li.MEASURE} Gaussian noise of the given deviation, in grey levels, is added to the 20x10 "
        "training and test windows alike. It is independent between windows, except where one fixed pattern "
        "is added to all."
    )
    write_table(context.out / "li-noise.md", ["Noise", *found["none"]], rows, note)


EXPERIMENTS = {"li-teachers": teachers_and_fusion, "li-figure-5": figure_5, "li-noise": noise}
