"""Benchmark cases, their schedule of interleaved rounds, and the result tables."""

import random
import re
import statistics
import sys
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Callable, Iterable, Sequence

from clients import Sample, use_build

LIBRARY = "libhbrest"
REMOTE = "RemoteHTable"
# In a target, LIMIT refers to the fastest of the candidates whose names start with WRK.
LIMIT, WRK = "gateway's limit", "wrk, "

# Runs one measurement. The argument is its approximate duration in seconds.
Candidate = Callable[[float], Sample]


@dataclass(frozen=True)
class Target:
    """Requires that the rate of `subject` is at least `min_ratio` times that of `reference`."""

    subject: str
    reference: str
    min_ratio: float


@dataclass
class Case:
    name: str
    candidates: dict[str, Candidate]
    targets: Sequence[Target] = ()
    samples: dict[str, list[Sample]] = field(default_factory=dict)

    def add_baseline(self, directory: Path) -> None:
        """Measures this library's candidates on the build in `directory` too."""

        def run_on_baseline(candidate: Candidate, seconds: float) -> Sample:
            with use_build(directory):
                return candidate(seconds)

        for name in dict.fromkeys(target.subject for target in self.targets):
            self.candidates[f"baseline {name}"] = partial(run_on_baseline, self.candidates[name])
            self.targets = [*self.targets, Target(name, f"baseline {name}", 1)]

    def get_median(self, candidate: str, statistic: str) -> float:
        return statistics.median(
            float(getattr(sample, statistic)) for sample in self.samples[candidate]
        )

    def resolve_candidate(self, name: str) -> str:
        """Returns `name`, or the name of the fastest wrk candidate if `name` is LIMIT."""
        if name != LIMIT:
            return name
        return max(
            (each for each in self.samples if each.startswith(WRK)),
            key=lambda each: self.get_median(each, "rate"),
        )

    def get_ratios(self, target: Target) -> list[float]:
        """Returns one ratio per round, so that both samples share the gateway's state."""
        references = self.samples[self.resolve_candidate(target.reference)]
        return [
            subject.rate / reference.rate
            for subject, reference in zip(self.samples[target.subject], references)
        ]


@dataclass(frozen=True)
class Schedule:
    rounds: int
    seconds: float
    only: str
    baseline: Path | None = None
    has_warmup_round: bool = True

    def shorten(self, scale: float) -> "Schedule":
        """Returns a schedule of at most 3 rounds, without warm-up, with `seconds` times `scale`."""
        return replace(
            self, rounds=min(self.rounds, 3), seconds=scale * self.seconds, has_warmup_round=False
        )

    def is_selected(self, name: str) -> bool:
        return re.search(self.only, name) is not None

    def run(self, cases: Iterable[Case]) -> list[Case]:
        """Measures the selected `cases`. Round 0 is the warm-up; its samples are discarded."""
        selected = [case for case in cases if self.is_selected(case.name)]
        if self.baseline:
            for case in selected:
                case.add_baseline(self.baseline)
        for number in range(0 if self.has_warmup_round else 1, self.rounds + 1):
            for case in selected:
                print(f"round {number}: {case.name}", file=sys.stderr)
                for name in random.sample(list(case.candidates), len(case.candidates)):
                    sample = case.candidates[name](self.seconds)
                    if number:
                        case.samples.setdefault(name, []).append(sample)
        return selected


def format_statistic(number: float) -> str:
    """Formats `number` with three significant digits, or as a dash if it is 0 (not measured)."""
    rounded = float(f"{number:.3g}")
    return "-" if not number else f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def print_targets(title: str, cases: Sequence[Case]) -> None:
    rows = []
    for case in cases:
        for target in case.targets:
            ratios = case.get_ratios(target)
            ratio = statistics.median(ratios)
            rows.append(
                [
                    case.name,
                    f"{target.subject} / {target.reference}",
                    f"{ratio:.2f}",
                    f"{min(ratios):.2f} to {max(ratios):.2f}",
                    f"{target.min_ratio:g}",
                    "met" if ratio >= target.min_ratio else "**missed**",
                ]
            )
    print_table(title, ["Work", "Ratio of", "Median", "Range", "Target", ""], rows)


def print_details(title: str, cases: Sequence[Case]) -> None:
    statistic_names = ["rate", "median_us", "p99_us", "cpu_us"]
    print_table(
        title,
        ["Work", "Client", "Keys/s", "Median µs", "99th percentile µs", "CPU µs/key"],
        (
            [
                case.name if name == next(iter(case.candidates)) else "",
                name,
                *(format_statistic(case.get_median(name, each)) for each in statistic_names),
            ]
            for case in cases
            for name in case.candidates
        ),
    )


def print_rates(title: str, cases: Sequence[Case]) -> None:
    names = list(dict.fromkeys(name for case in cases for name in case.candidates))
    print_table(
        f"{title}, keys a second",
        ["Work", *names],
        (
            [
                case.name,
                *(
                    format_statistic(case.get_median(name, "rate")) if name in case.samples else "-"
                    for name in names
                ),
            ]
            for case in cases
        ),
    )
