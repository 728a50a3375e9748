"""How a cascade is trained."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

from passerby.covariance.features import BANKS
from passerby.errors import PasserbyError

TangentMapping = Literal["raw", "identity", "karcher", "k-tangent"]


@dataclass(frozen=True)
class StageRule:
    """When a stage ends in Tuzel et al. (2008): once the positives lead the negatives by a margin."""

    kept: float = 0.998  # this share of positives must have a probability higher...
    rejected: float = 0.35  # ...than this share of negatives, which the stage then rejects...
    margin: float = 0.2  # ...by this much


@dataclass(frozen=True)
class CascadeSettings:
    """The defaults are the detector's recipe. The window's size comes from the training windows."""

    # Descriptors
    banks: tuple[str, ...] = ("edges", "orientations", "colour")
    cell: int | None = None  # in pixels; by default a sixteenth of the window's height
    means: bool = True  # whether learners see a region's means beside its covariance
    floor: float = 16.0  # added to a window's variances, with features in about 0..255
    ridge: float = 0.01  # added to a normalised descriptor's diagonal

    # Learners
    mapping: TangentMapping = "k-tangent"
    spaces: int = 3  # K, for the k-tangent mapping
    joint: bool = True  # one regression over all K spaces, in place of the mixture of eq. 9
    nodes: int = 2  # of the rational logarithm; the time is better spent on more spaces
    quick_stages: int = 1  # the first stages see every window, so these use only one space
    candidates: int = 24  # random regions tried for each learner...
    screening: int = 1500  # ...on this many samples
    penalty: float = 0.01  # on the regression's coefficients, relative to its inputs' variance
    learning_rate: float = 0.3

    # Stages
    stages: tuple[int, ...] = (16, 16, 32, 32, 32, 48, 48, 48, 48)  # learners in each; the most, with a rule
    rule: StageRule | None = None  # with one, each stage starts afresh; without, all are one long sum
    held_out_loss: float = 0.005  # without a rule: the share of held-out positives under each threshold

    # Samples
    negatives: int = 4000  # asked of the miner before each stage
    kept_negatives: int = 16000  # the hardest of earlier stages stay in training, up to this many
    degraded: float = 0.15  # the share of windows that are made grey, or dark and noisy
    memory: int = 600_000_000  # bytes of integral images; a stage samples its windows to fit

    def __post_init__(self) -> None:
        if not self.banks or len(set(self.banks) & set(BANKS)) != len(self.banks):
            raise PasserbyError(f"banks must be distinct and among {', '.join(BANKS)}: got {self.banks}")
        if self.mapping not in get_args(TangentMapping):
            raise PasserbyError(
                f"mapping must be one of {', '.join(get_args(TangentMapping))}: got {self.mapping!r}"
            )
        if min(self.stages, default=0) < 1:
            raise PasserbyError(f"stages must each have at least one learner, got {self.stages}")
        for name in _POSITIVE:
            if not getattr(self, name) > 0:
                raise PasserbyError(f"{name} must be positive, got {getattr(self, name)}")
        for name in ("held_out_loss", "degraded"):
            if not 0 <= getattr(self, name) <= 1:
                raise PasserbyError(f"{name} is a share, from 0 to 1: got {getattr(self, name)}")

    @classmethod
    def detector(cls, **changes: Any) -> Self:
        """The recipe of the bundled model: colour, means, a joint fit, and one long sum."""
        return cls(**changes)

    @classmethod
    def paper(cls, spaces: int = 3, mapping: TangentMapping = "k-tangent", **changes: Any) -> Self:
        """The cascade of Sanin et al. (2012), with K = `spaces` or another mapping of their figure 3."""
        published = cls(
            banks=("paper",),
            cell=4,
            means=False,
            floor=1.0,
            ridge=1e-3,
            mapping=mapping,
            spaces=spaces,
            joint=False,
            nodes=5,
            quick_stages=0,
            candidates=200,
            penalty=1e-4,
            learning_rate=1.0,
            stages=(200,) * 30,
            rule=StageRule(),
            negatives=10_000,
            kept_negatives=0,
            degraded=0.0,
            memory=1_500_000_000,
        )
        return replace(published, **changes)


_POSITIVE = (
    "floor",
    "ridge",
    "spaces",
    "nodes",
    "candidates",
    "screening",
    "penalty",
    "learning_rate",
    "negatives",
    "memory",
)
