"""Each recording's finished work, kept on disk so that an interrupted or extended study goes on."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from calwire import __version__
from calwire.core.digests import digest_of
from calwire.core.recording import Recording
from calwire.inference.digest import digest
from calwire.io.source import Source
from calwire.methods.learned import weights_digest
from calwire.study.work import Input, Job, Summary, summarise, traces_of


def fingerprint(source: Input) -> str:
    """Changes whenever what a study would measure of this input does."""
    if isinstance(source, Source | Recording):
        return digest(traces_of(source))
    return digest_of(asdict(summarise(Job(source))))


@dataclass(frozen=True)
class Cache:
    """A small JSON file for each job, named by all that decides its summary and by no path."""

    folder: Path
    fingerprints: dict[Input, str]

    def get(self, job: Job) -> Summary | None:
        try:
            return Summary(**json.loads(self._file(job).read_text("utf-8")))
        except (KeyError, OSError, TypeError, ValueError):  # absent or damaged: the work is simply done again
            return None

    def put(self, job: Job, summary: Summary) -> None:
        # A failure, such as a lack of memory, may not recur.
        failed = summary.problem or (job.wiring and summary.method is None)
        if failed or job.source not in self.fingerprints:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self._file(job).with_suffix(f".{os.getpid()}.tmp")
        draft.write_text(json.dumps(asdict(summary)), "utf-8")
        draft.replace(self._file(job))

    def _file(self, job: Job) -> Path:
        settings = asdict(replace(job, source=Path()))
        name = digest_of(self.fingerprints[job.source], settings, __version__, weights_digest())
        return self.folder / f"{name}.json"
