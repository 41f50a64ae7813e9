"""The origin of a run's number of clusters K."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self


class KSourceType(StrEnum):
    """How K was determined. The values are stored and enter the reuse key, so they never change."""

    SPECIFIED = "given"
    CLASS_COUNT = "the number of classes"
    ESTIMATED = "found by"
    MANUAL = "chosen by hand"


_LABELS = {
    KSourceType.SPECIFIED: "specified by the user",
    KSourceType.CLASS_COUNT: "the number of classes",
    KSourceType.ESTIMATED: "estimated by",
    KSourceType.MANUAL: "selected manually",
}


@dataclass(frozen=True)
class KSource:
    """How K was determined and, for an estimated K, the name of the method or rule."""

    source_type: KSourceType
    estimator: str = ""

    @classmethod
    def from_estimator(cls, estimator: str) -> Self:
        """Return the source of a K that the method or rule named `estimator` estimated."""
        return cls(KSourceType.ESTIMATED, estimator)

    @classmethod
    def from_stored_value(cls, stored_value: str) -> Self:
        """Invert `stored_value`. An unknown value raises `ValueError`."""
        prefix = f"{KSourceType.ESTIMATED} "
        if stored_value.startswith(prefix):
            return cls.from_estimator(stored_value.removeprefix(prefix))
        return cls(KSourceType(stored_value))

    @property
    def stored_value(self) -> str:
        """The value of `k_source` in run.json and in the command line's JSON."""
        return f"{self.source_type} {self.estimator}".rstrip()

    @property
    def label(self) -> str:
        """The phrase that completes "K is ..." on screen."""
        return f"{_LABELS[self.source_type]} {self.estimator}".rstrip()


SPECIFIED_K = KSource(KSourceType.SPECIFIED)
CLASS_COUNT_K = KSource(KSourceType.CLASS_COUNT)
MANUAL_K = KSource(KSourceType.MANUAL)
