"""How often `calwire compare` reports a change in wiring, over simulated studies with a known answer."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.study_cultures import Group
from calwire import Recording
from calwire.core.comparison import CONFOUNDED
from calwire.io.source import Source
from calwire.study.cache import Cache
from calwire.study.running import compare_study
from calwire.study.table import Entry, Study
from calwire.study.work import Job, Summary, summarise

UNITS, PAIRS = 8, 6
CONTROL = Group()
ALIKE = CONTROL.but(batch=1)
FEWER, CLUSTERED, BLOCKED = CONTROL.but(links=8), CONTROL.but(clustering=0.4), CONTROL.but(removed=1)
SCENARIOS = {
    "blocked": BLOCKED,
    "a third removed": ALIKE.but(removed=1 / 3),
    "fewer links": FEWER,
    "clustering": CLUSTERED,
    "fewer links, shorter": replace(FEWER, seconds=300),
    "clustering, slower": replace(CLUSTERED, rate=10),
    "nothing": ALIKE,
    "more drive": ALIKE.but(drive=2),
    "less drive": ALIKE.but(drive=0.5),
    "noise": replace(ALIKE, noise=0.06),
    "frame rate": replace(ALIKE, rate=10),
    "length": replace(ALIKE, seconds=300),
    "smaller cultures": CONTROL.but(cells=70),
    "fewer cells seen": replace(ALIKE, seen=0.7),
}
COLUMNS = ("Wiring changed", "Density changed", "Only confounded", "Not tested", "Activity changed")


@dataclass(frozen=True)
class Simulated(Source):
    """A recording that is filmed when it is asked for. Its path is the cache of spikes."""

    group: Group = CONTROL
    index: int = 0

    def load(self) -> Recording:
        return self.group.recording(self.index, self.path)


def study(group: Group, number: int, folder: Path) -> Study:
    """Each number has cultures of its own. Blocked cultures are paired with themselves before the block."""
    paired = group == BLOCKED
    return Study(
        [
            Entry(
                f"{name} {index}",
                Simulated(folder, group=each, index=index),
                name,
                f"{name * (not paired)}{index}",
            )
            for name, each in (("control", CONTROL), ("other", group))
            for index in range(number * UNITS, number * UNITS + (PAIRS if paired else UNITS))
        ]
    )


def cached(job: Job) -> Summary:
    cache = Cache(job.source.path, {job.source: repr(job.source)})
    if (summary := cache.get(job)) is None:
        cache.put(job, summary := summarise(job))
    return summary


def summaries(pool: Executor, jobs: Sequence[Job]) -> Iterator[Summary]:
    return pool.map(cached, jobs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder for spikes and summaries; empty it after a change")
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--studies", type=int, default=40)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    print(f"| Scenario | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    with ProcessPoolExecutor(arguments.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        for name in arguments.scenarios:
            counts = Counter()
            for number in range(arguments.studies):
                simulated = study(SCENARIOS[name], number, arguments.cache)
                found = compare_study(simulated, [("control", "other")], partial(summaries, pool))
                (contrast,), changed = found.contrasts, found.changed("wiring")
                confounded = contrast.having("wiring", CONFOUNDED) and not changed
                untested = "wiring" in contrast.untested
                outcomes = (changed, "density" in changed, confounded, untested, found.changed("activity"))
                counts.update(column for column, outcome in zip(COLUMNS, outcomes, strict=True) if outcome)
            print(f"| {name} | {' | '.join(str(counts[column]) for column in COLUMNS)} |", flush=True)


if __name__ == "__main__":
    main()
