"""Li et al. (2018), section 3: the exemplars (figure 2), the spaces (3) and the baselines (4)."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from experiments import li_data as li
from experiments.context import Context
from experiments.datasets import Inria
from experiments.plots import over_seeds, plot_det, write_table
from passerby import fdml
from passerby.arrays import Floats

COUNTS = (30, 75, 150, 300, 600, 1200)
STRATEGIES: dict[str, dict[str, Any]] = {
    "iterative, warm start": {},
    "iterative, random start": {"warm_rounds": False},
    "clustered at once": {"selection": "cluster"},
    "random": {"selection": "random"},
}
_ONE_CHANNEL = "Windows are 20x10, and the teacher is HOG+LUV on all 14,596 training pairs."


def _strategies(context: Context, count: int) -> dict[str, Floats]:
    def run() -> dict[str, Floats]:
        scorers = [
            li.fit_dml(context, seed, n_exemplars=count, **settings).decision_function
            for settings in STRATEGIES.values()
            for seed in context.seeds
        ]
        misses = li.curves(li.held_apart(context), fdml.raw_pixels, scorers)
        return dict(zip(STRATEGIES, np.split(misses, len(STRATEGIES)), strict=True))

    return li.cached_curves(context, f"exemplars-{count}", run)


def figure_2(context: Context) -> None:
    results = {count: _strategies(context, count) for count in COUNTS}
    figure = Figure(figsize=(6, 4.2), layout="constrained")
    axes = figure.subplots()
    for label in STRATEGIES:
        averages = 100 * np.array([li.log_average(results[count][label]) for count in COUNTS])
        (line,) = axes.semilogx(COUNTS, averages.mean(axis=1), marker="o", label=label)
        axes.fill_between(COUNTS, averages.min(1), averages.max(1), color=line.get_color(), alpha=0.15, lw=0)
    axes.set(xlabel="exemplars", ylabel="log-average miss rate, %", title="How many exemplars, and which")
    axes.set_xticks(COUNTS, map(str, COUNTS))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(context.out / "li-figure-2.png", dpi=110)
    rows = [[count, *map(li.summary, results[count].values())] for count in COUNTS]
    write_table(
        context.out / "li-figure-2.md", ["Exemplars", *STRATEGIES], rows, f"{li.MEASURE} {_ONE_CHANNEL}"
    )


def figure_3(context: Context) -> None:
    """The paper draws only the pairs that PLSR was fitted on, which flatters it. Test pairs are added."""
    from sklearn.decomposition import PCA
    from sklearn.neighbors import KNeighborsClassifier

    train, test = li.training(context), li.windows(context, "Test", 5_676, Inria.WINDOW)
    high = li.hog_luv_teacher(context), fdml.teachers.hog_luv(test.pixels)
    projection = fdml.fit_plsr(high[0], train.is_person)
    spaces = {
        "LR pixels": [fdml.raw_pixels(fdml.low_resolution(part.pixels)) for part in (train, test)],
        "HR HOG+LUV": high,
        "HR HOG+LUV, PLSR": [projection.transform(features) for features in high],
    }

    def error(fitted: Floats, queried: Floats) -> str:
        wrong = KNeighborsClassifier().fit(fitted, train.is_person).predict(queried) != test.is_person
        return over_seeds((wrong[test.is_person].mean() + wrong[~test.is_person].mean()) / 2)

    figure, rows = Figure(figsize=(11, 6.4), layout="constrained"), []
    for column, (name, features) in zip(figure.subplots(2, 3).T, spaces.items(), strict=True):
        planes = list(map(PCA(2, random_state=0).fit(features[0]).transform, features))
        for axes, plane, part, split in zip(column, planes, (train, test), ("training", "test"), strict=True):
            for label, flags in (("background", ~part.is_person), ("person", part.is_person)):
                axes.scatter(*plane[flags].T, s=3, alpha=0.4, lw=0, label=label)
            axes.set(title=f"{name}: {split}", xticks=[], yticks=[])
        rows.append([name, features[0].shape[1], error(*features), error(*planes)])
    figure.axes[0].legend(markerscale=4)
    figure.savefig(context.out / "li-figure-3.png", dpi=80)
    note = (
        "Error in % of a vote of the 5 nearest training windows, averaged over the two classes, on INRIA's "
        "1,126 test people and 5,676 test backgrounds (re-encoded as JPEG). Nothing here depends on a seed."
    )
    header = ["Space", "Dimensions", "Error in the whole space", "Error in the plane drawn"]
    write_table(context.out / "li-figure-3.md", header, rows, note)


def _baselines(context: Context) -> dict[str, Floats]:
    """The baselines on 150 windows get the very exemplars that F-DML chose."""
    test, low, is_person = li.held_apart(context), li.shrunk_training(context), li.training(context).is_person
    models = [li.fit_dml(context, seed) for seed in context.seeds]
    chosen = [model.exemplar_indices_ for model in models]
    # Those were chosen for F-DML's errors, so kNN also gets a set that favours neither method.
    blended = [li.fit_dml(context, seed, selection="cluster", shrinkage=0.6) for seed in context.seeds]
    clustered = [model.exemplar_indices_ for model in blended]
    found = {
        label: li.curves(test, fdml.raw_pixels, [model.decision_function for model in seeds])
        for label, seeds in (("F-DML, 150", models), ("F-DML with shrinkage 0.6, clustered 150", blended))
    }
    for name, describe, svm in (
        ("raw", fdml.raw_pixels, li.raw_svm),
        ("upscaled HOG", li.upscaled_hog, li.hog_svm),
    ):
        features = describe(low)
        scorers = {
            f"{name} + kNN, same 150": [li.knn(features[rows], is_person[rows]) for rows in chosen],
            f"{name} + kNN, clustered 150": [li.knn(features[rows], is_person[rows]) for rows in clustered],
            f"{name} + SVM, same 150": [svm(features[rows], is_person[rows]) for rows in chosen],
            f"{name} + SVM, all 14,596": [svm(features, is_person)],
        }
        misses = iter(li.curves(test, describe, [scorer for seeds in scorers.values() for scorer in seeds]))
        found |= {label: np.array([next(misses) for _ in seeds]) for label, seeds in scorers.items()}
    return found


def _draw_affinities(context: Context) -> None:
    from passerby.fdml.affinity import divergence

    model, is_person = li.fit_dml(context, 0), li.training(context).is_person
    teacher, low = li.hog_luv_teacher(context), fdml.raw_pixels(li.shrunk_training(context))
    rows = model.exemplar_indices_[np.argsort(~is_person[model.exemplar_indices_], kind="stable")]
    spaces = {
        "teacher (HR, PLSR)": fdml.fit_plsr(teacher, is_person).transform(teacher[rows]),
        "raw pixels (LR)": low[rows],
        "learned metric (LR)": model.transform(low[rows]),
    }
    pictures = [fdml.teacher_affinities(points, model.perplexity) for points in spaces.values()]
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    figure.suptitle("Affinities of the 150 exemplars at equal perplexity; people come first")
    for axes, name, picture in zip(figure.subplots(1, 3), spaces, pictures, strict=True):
        axes.imshow(np.sqrt(picture), cmap="Blues", vmax=0.4, interpolation="nearest")
        gap = divergence(pictures[0], np.log(picture + 1e-30))
        axes.set(
            title=f"{name}: KL {abs(gap):.2f}", xticks=[is_person[rows].sum()], yticks=[is_person[rows].sum()]
        )
    figure.savefig(context.out / "li-figure-4-affinities.png", dpi=90)


def figure_4(context: Context) -> None:
    found = li.cached_curves(context, "baselines", partial(_baselines, context))
    panels = {
        f"F-DML and {title}": (
            li.RATES,
            {key: found[key] for key in found if key.startswith(("F-DML", name))},
        )
        for name, title in (("raw", "raw pixels"), ("upscaled", "enlarged windows"))
    }
    plot_det(context.out / "li-figure-4.png", panels)
    rows = [[label, li.summary(misses)] for label, misses in found.items()]
    header = ["Method, and the windows that it votes with or learns from", "Miss rate"]
    write_table(context.out / "li-figure-4.md", header, rows, f"{li.MEASURE} {_ONE_CHANNEL}")
    _draw_affinities(context)


EXPERIMENTS = {"li-figure-2": figure_2, "li-figure-3": figure_3, "li-figure-4": figure_4}
