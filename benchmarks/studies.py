"""How often `calwire compare` reports a change in wiring, over simulated studies with a known answer."""

from __future__ import annotations

import argparse
import hashlib
import pickle
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.study_cultures import Group
from calwire import Recording
from calwire.io.source import Source
from calwire.study.outcome import CONFOUNDED
from calwire.study.running import compare_entries
from calwire.study.table import Entry
from calwire.study.work import Job, Summary

UNITS = 8
CONTROL = Group()
ALIKE = CONTROL.but(batch=1)
FEWER, CLUSTERED = CONTROL.but(links=8), CONTROL.but(clustering=0.4)
SCENARIOS = {
    "fewer links": FEWER,
    "clustering": CLUSTERED,
    "burst rate": CONTROL.but(burst_rate=0.2),
    "noise": replace(ALIKE, noise=0.06),
    "frame rate": replace(ALIKE, rate=10),
    "length": replace(ALIKE, seconds=300),
    "smaller cultures": CONTROL.but(cells=70),
    "fewer cells seen": replace(ALIKE, seen=0.7),
    "nothing": ALIKE,
    "fewer links, shorter": replace(FEWER, seconds=300),
    "clustering, slower": replace(CLUSTERED, rate=10),
}


@dataclass(frozen=True)
class Simulated(Source):
    """A recording that is filmed when it is asked for. Its path is the cache of spikes."""

    group: Group = CONTROL
    index: int = 0

    def load(self) -> Recording:
        return self.group.recording(self.index, self.path)


def cached(work: Callable[[Job], Summary], job: Job) -> Summary:
    file = job.source.path / f"{hashlib.sha256(repr(job).encode()).hexdigest()}.summary"
    if not file.exists():
        file.write_bytes(pickle.dumps(work(job)))
    return pickle.loads(file.read_bytes())


def study(group: Group, number: int, cache: Path) -> list[Entry]:
    """Each number has cultures of its own."""
    return [
        Entry(
            f"{condition}-{index}",
            Simulated(cache, group=each, index=index),
            condition,
            f"{condition}-{index}",
        )
        for condition, each in (("control", CONTROL), ("other", group))
        for index in range(number * UNITS, (number + 1) * UNITS)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder for spikes and summaries; empty it after a change")
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--studies", type=int, default=20)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    print("| Scenario | Wiring changed | Confounded | Not tested | Activity changed | Differences named |")
    print("|---|---|---|---|---|---|")
    with (
        threadpool_limits(1),
        ProcessPoolExecutor(arguments.workers, initializer=threadpool_limits, initargs=(1,)) as pool,
    ):

        def mapper(work: Callable[[Job], Summary], jobs: Sequence[Job]) -> list[Summary]:
            return list(pool.map(partial(cached, work), jobs))

        for name in arguments.scenarios:
            counts, named = Counter(), Counter()
            for number in range(arguments.studies):
                found = compare_entries(study(SCENARIOS[name], number, arguments.cache), mapper=mapper)
                (contrast,) = found.contrasts
                counts["wiring"] += bool(found.changed("wiring"))
                counts["confounded"] += bool(contrast.having("wiring", CONFOUNDED)) and not found.changed(
                    "wiring"
                )
                counts["untested"] += "wiring" in contrast.untested
                counts["activity"] += bool(found.changed("activity"))
                named.update(text.partition(":")[0] for text in contrast.differences)
            listed = ", ".join(f"{label} {count}" for label, count in named.most_common())
            print("|", " | ".join([name, *map(str, counts.values()), listed]), "|", flush=True)


if __name__ == "__main__":
    main()
