"""The report's prose: what limits a recording, and a paragraph for a paper."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from calwire import __version__
from calwire.core.findings import Finding
from calwire.core.firing import Firing
from calwire.core.links import LinkChoice, Links
from calwire.core.overview import Overview
from calwire.core.result import Result
from calwire.methods import METHODS
from calwire.report import words
from calwire.report.firing import methods_sentences

SLOW_RATE = 20  # Hz; below it, a frame is many synaptic delays long
SHORT_SECONDS = 1000
NOTABLE_SHARE = 0.05  # of the frames


def recording_limits(activity: Overview, audit: Sequence[Finding], excluded: Mapping[int, str]) -> list[str]:
    """What is wrong with the traces, or missing from them, whatever the method."""
    limits = [finding.text for finding in audit if finding.status == "flagged"]
    if excluded:
        limits.append(
            f"{len(excluded):,} of {len(activity.heat):,} cells had to be left out; the audit says why."
        )
    if (share := activity.gaps.mean()) >= NOTABLE_SHARE:
        limits.append(f"{share:.0%} of the frames are missing or were left out.")
    return limits


def limits(result: Result, links: Links) -> list[str]:
    """What holds this result back, the recording's faults first."""
    activity = result.activity
    limits = recording_limits(activity, result.audit, result.excluded)
    if result.settings.get("clean") is False:
        limits.append("The audit was switched off, so faults in the traces were not looked for.")
    if result.unresolved:
        return limits
    if (share := activity.masked.mean()) >= NOTABLE_SHARE:
        limits.append(
            f"{share:.0%} of the frames have a high mean activity, so this method passes over them."
        )
    if result.rate < SLOW_RATE:
        limits.append(
            f"A frame lasts {1000 / result.rate:,.0f} ms, far longer than a synaptic delay, so the direction "
            "of a link is less certain than its presence. A faster camera would help."
        )
    if (seconds := np.count_nonzero(~activity.gaps) / result.rate) < SHORT_SECONDS:
        limits.append(
            f"There are only {words.duration(seconds)} of activity. Weak links and those of quiet cells "
            "take a longer recording to show."
        )
    if not result.has_error_rate:
        limits.append(
            f"The method {result.method} has no error rate: it would rank pairs even among unconnected cells."
        )
    elif len(links):
        limits.append("Links with weak evidence are left out, so a missing arrow does not rule one out.")
        if result.method in METHODS and METHODS[result.method].caveat:
            limits.append(METHODS[result.method].caveat)
    return limits


def why_empty(result: Result) -> str:
    """The reason that a resolved result has no links at its false discovery rate."""
    best = result.chosen(LinkChoice(top=1))
    chance = f"Even the best pair has a {min(best.expected_false or 0, 1):.1%} chance of being false. "
    return chance * len(best) + "The cells may be unconnected, or their links too weak for this recording."


def methods_paragraph(result: Result, choice: LinkChoice, links: Links) -> str:
    """What was done, in the past tense. `choice` is the effective one that gave `links`."""
    summary = METHODS[result.method].summary if result.method in METHODS else "see the software's manual"
    settings = {name: value for name, value in result.settings.items() if name != "clean"}
    sentences = [
        recording_methods(result.activity, result.rate, result.audit, result.excluded, result.firing),
        f"Directed connectivity was {'to be ' * bool(result.unresolved)}inferred with the method "
        f"\u201c{result.method}\u201d ({summary}).",
        f"Its settings were: {words.listing(settings)}." if settings else "",
        f"It passed over the frames of high mean activity ({result.activity.masked.mean():.0%} of all)."
        * bool(result.activity.masked.any()),
        f"Shared drive made up {result.shared_drive:.0%} of the activity."
        if words.shared_drive(result)
        else "",
        outcome(result, choice, links, result.inhibitory_beside(choice)),
    ]
    return " ".join(filter(None, sentences))


def recording_methods(
    activity: Overview,
    rate: float,
    audit: Sequence[Finding],
    excluded: Mapping[int, str],
    firing: Firing | None,
) -> str:
    """The part of the methods paragraph that needs no inference of wiring."""
    sentences = [_period_sentence(activity, rate, firing), *_audit_sentences(audit)]
    if excluded:
        sentences.append(f"We excluded {words.counted(len(excluded), 'cell')}.")
    return " ".join([*sentences, *methods_sentences(firing)])


def _period_sentence(activity: Overview, rate: float, firing: Firing | None) -> str:
    frames, used = len(activity.population), np.flatnonzero(~activity.gaps)
    traces = f"Calcium traces of {words.extent(len(activity.heat), frames, rate)}"
    if len(used) in (0, frames):
        return f"{traces} were analysed with calwire {__version__}."
    start, last = firing.times[used[[0, -1]]] if firing else used[[0, -1]] / rate
    missing = int(used[-1] + 1 - used[0] - len(used))
    less = f", less {words.counted(missing, 'frame')} missing or left out within it," * bool(missing)
    return (
        f"{traces} were recorded. The period from {round(start, 1):g} to {round(last + 1 / rate, 1):g} s"
        f"{less} was analysed with calwire {__version__} "
        f"({len(used):,} frames, {words.duration(len(used) / rate)})."
    )


def _audit_sentences(audit: Sequence[Finding]) -> list[str]:
    sentences = []
    for statuses, opening in (
        (("clear", "corrected", "flagged"), "The traces were checked for"),
        (("corrected",), "Corrections were made for"),
        (("flagged",), "Found and left uncorrected:"),
    ):
        if checks := dict.fromkeys(finding.check for finding in audit if finding.status in statuses):
            *most, last = checks
            sentences.append(f"{opening} {', '.join(most)}{' and ' * bool(most)}{last}.")
    return sentences


def outcome(result: Result, choice: LinkChoice, links: Links, inhibitory: Links | None) -> str:
    """The end of the methods paragraph, which depends on the choice of links."""
    if result.unresolved:
        return "The recording was judged unable to resolve the wiring, so no links were called."
    count = words.counted(len(links), "link")
    if links.expected_false is None:
        taken = f"Pairs were ranked by score and the top {len(links):,} kept, with no control of error rate."
    else:
        level = (
            "by rank" if choice.fdr is None else f"at a false discovery rate of {words.percent(choice.fdr)}"
        )
        false = f" ({words.roughly(links.expected_false)} expected to be false)" * bool(len(links))
        taken = f"Pairs were selected {level}, which gave {count}{false}."
    if inhibitory is not None:
        taken += (
            f" Inhibitory links were selected at a false discovery rate of "
            f"{words.percent(choice.as_fdr().fdr or 0)}, which gave {len(inhibitory):,}."
        )
    return f"{taken} Links denote effective connectivity, not anatomically verified synapses."
