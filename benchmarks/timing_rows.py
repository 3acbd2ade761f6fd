"""Everything that `timing.py` times: what a user calls, on which cases, and against what."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import chromium
import numpy as np
import timing_peers as peers
from timing_inputs import AR_COEFFICIENT, RATE, TRACES, Case

import calwire
from calwire.analysis.activity import measure_activity
from calwire.io.export import FORMATS, export
from calwire.methods import METHODS
from calwire.signals import Activity
from calwire.signals.audit import audit
from calwire.signals.deconvolution import oasis

GRID = (
    (30, 6000, "sparse"),
    (30, 180_000, "dense"),
    (300, 6000, "sparse"),
    (300, 60_000, "sparse"),
    (300, 60_000, "dense"),
    (3000, 6000, "sparse"),
)
TEN_MINUTES, HOUR = (100, 12_000, "sparse"), (1000, 180_000, "sparse")
SMALL, MIDDLING, WIDE = GRID[0], GRID[3], GRID[5]
BY_CELLS = (SMALL, GRID[2], WIDE)
BY_BYTES = (SMALL, MIDDLING, WIDE)
ALSO_AT = {"learned": (TEN_MINUTES, HOUR), "gte": (WIDE, HOUR, (3000, 30_000, "dense")), "sparse": (HOUR,)}
CALWIRE = (sys.executable, "-m", "calwire")


@dataclass(frozen=True)
class Row:
    """`prepare` does what is not timed, and gives the call to time or a program's arguments."""

    name: str
    sizes: tuple[tuple[int, int, str], ...]
    prepare: Callable[[Case], Callable[[], object] | list[str]]
    peer: Callable[[Case], peers.Peer] = peers.one_pass


def _infer(method: str, case: Case) -> Callable[[], object]:
    return lambda: calwire.infer(case.recording(), method)


def _of_recording(work: Callable[..., object], **options: object) -> Callable[[Case], Callable[[], object]]:
    return lambda case: lambda: work(case.recording(), **options)


def _oasis(case: Case) -> Callable[[], object]:
    by_cell = np.ascontiguousarray(case.traces.T)
    return lambda: [oasis(trace, AR_COEFFICIENT, peers.PENALTY, 0.0)[-1] for trace in by_cell]


def _method_alone(method: str, case: Case, **options: object) -> Callable[[], object]:
    """From traces to scores. A peer makes no audit and no measures, so these are left out too."""
    return lambda: METHODS[method].run(Activity(case.recording(), **options))


def _methods() -> Iterator[Row]:
    for name in METHODS:
        sizes = ((SMALL, MIDDLING) if name in peers.OF_METHOD else GRID) + ALSO_AT.get(name, ())
        yield Row(f"infer {name}", sizes, partial(_infer, name), peers.product)
    for name, peer in peers.OF_METHOD.items():
        yield Row(f"{name} alone", GRID, partial(_method_alone, name), peer)
    for name in ("gte", "xcorr"):
        raw = partial(_method_alone, name, detector="none")
        yield Row(f"{name} alone, no detector", (MIDDLING, HOUR), raw, peers.OF_METHOD[name])
    yield Row("audit", (*BY_BYTES, HOUR), _of_recording(audit))
    yield Row("activity measures", (*BY_BYTES, HOUR), _of_recording(measure_activity))
    yield Row("spikes", BY_BYTES, _of_recording(calwire.spikes))
    blind = _of_recording(calwire.spikes, detector="deconvolution")
    yield Row("spikes by deconvolution", GRID, blind, peers.blind_oasis)
    yield Row("OASIS with given parameters", GRID, _oasis, peers.oasis)


def _readers() -> Iterator[Row]:
    for name in TRACES:
        yield Row(
            f"load {name}",
            (SMALL,) if name.endswith("xlsx") else BY_BYTES,
            lambda case, name=name: partial(calwire.load, case.file(name), rate=RATE),
            lambda case, name=name: peers.reading(case.file(name)),
        )


def _output(case: Case) -> Path:
    shutil.rmtree(folder := case.folder / "output", ignore_errors=True)
    folder.mkdir()
    return folder / "new"


def _figures(case: Case) -> Callable[[], object]:
    result, path, figures = case.result, _output(case).with_suffix(".png"), calwire.figures
    return lambda: [
        draw(result).savefig(path) for draw in (figures.network, figures.matrix, figures.activity)
    ]


def _open_report(case: Case) -> Callable[[], object]:
    calwire.write_report(case.result, page := _output(case).with_suffix(".html"))
    return partial(chromium.visit, page, "--dump-dom")


def _outputs() -> Iterator[Row]:
    calls: dict[str, Callable[[Case], Callable[[], object]]] = {
        "report": lambda case: partial(calwire.write_report, case.result, _output(case)),
        "figures": _figures,
        "save": lambda case: partial(case.result.save, _output(case), overwrite=True),
        "load_result": lambda case: partial(calwire.load_result, case.file("result")),
        "links": lambda case: case.result.links,
        "to_networkx": lambda case: case.result.to_networkx,
        "evaluate": lambda case: partial(calwire.evaluate, case.result, case.wiring),
    }
    for name in FORMATS:
        calls[f"export {name}"] = lambda case, name=name: partial(
            export, {"timed": case.result}, name, _output(case), overwrite=True
        )
    for name, prepare in calls.items():
        yield Row(
            name, BY_CELLS, prepare, lambda case: ("a sum of the scores", peers.best(case.result.scores.sum))
        )
    if chromium.PROGRAM:
        yield Row("report in Chromium", BY_CELLS, _open_report, peers.empty_page)
    yield Row(
        "simulate",
        BY_CELLS,
        lambda case: partial(calwire.simulate, case.cells, case.frames / RATE, rate=RATE),
    )
    yield Row("compare", (SMALL,), lambda case: partial(calwire.compare, case.file("study.csv"), rate=RATE))


def _command(line: str, case: Case) -> list[str]:
    """In a line, @NAME is an input file, and OUT a place for the output."""
    words = line.format(cells=case.cells, seconds=case.frames / RATE, rate=RATE).split()
    places = {word: case.file(word[1:]) for word in words if word.startswith("@")} | {"OUT": _output(case)}
    return [*CALWIRE, *(str(places.get(word, word)) for word in words)]


def _commands() -> Iterator[Row]:
    known = "@array.npy --rate {rate} --truth @network.txt -o OUT"
    for name, line, sizes in (
        ("--help", "--help", (SMALL,)),
        ("infer", "infer @timed.csv -o OUT", (SMALL, TEN_MINUTES, MIDDLING)),
        ("infer -m gte", "infer @timed.csv -o OUT -m gte", (TEN_MINUTES, *BY_BYTES)),
        ("explore", "explore @timed.csv -o OUT", BY_BYTES),
        ("export", "export @result -f kaggle -o OUT", BY_CELLS),
        ("evaluate", "evaluate @result @network.txt", BY_CELLS),
        ("compare", "compare @study.csv --rate {rate} -o OUT", (SMALL,)),
        ("benchmark", f"benchmark {known} --no-steps", (SMALL,)),
        ("train", f"train {known}", (SMALL, MIDDLING)),
        ("simulate", "simulate --cells {cells} --seconds {seconds} --rate {rate} -o OUT", BY_CELLS[:2]),
        ("demo", "demo --cells {cells} --seconds {seconds} -o OUT", (TEN_MINUTES,)),
    ):
        peer = (lambda case: peers.reading(case.file("timed.csv"))) if "@timed" in line else peers.start_up
        yield Row(f"calwire {name}", sizes, partial(_command, line), peer)


ROWS = [*_methods(), *_readers(), *_outputs(), *_commands()]
