"""Each fault is planted in a sound recording, and must be found, mended, and cost the methods little."""

import re

import numpy as np
import pytest
from scipy.signal import lfilter
from typer.testing import CliRunner

import calwire
from calwire.cli import app
from calwire.core.recording import Recording
from calwire.errors import InputError
from calwire.methods import METHODS
from calwire.signals.audit import audit

PLACES = np.random.default_rng(1).uniform(size=(16, 2))


def found(audited):
    return {finding.check: finding.status for finding in audited.findings if finding.found}


@pytest.fixture
def traces(planted):
    return planted[0].traces.copy()


def test_a_sound_recording_is_returned_as_it_is(planted):
    audited = audit(planted[0])
    assert audited.recording is planted[0]
    assert (audited.excluded, audited.twins, found(audited)) == ({}, [], {})


@pytest.mark.parametrize("seed", range(4))
def test_noise_and_denoised_traces_have_no_faults(seed):
    rng = np.random.default_rng(seed)
    rate, cells = rng.uniform(3, 40), rng.integers(4, 60)
    spikes = (rng.random((6000, cells)) < 0.1 / rate) | (rng.random((6000, 1)) < 0.05 / rate)
    spikes[0] = True
    denoised = lfilter([1], [1, -np.exp(-1 / rate)], spikes * rng.uniform(0.5, 2, spikes.shape), axis=0)
    for values in (denoised, rng.normal(size=spikes.shape)):
        assert found(audit(Recording(values, rate))) == {}


def test_dead_and_patchy_cells_are_left_out_and_named(traces):
    traces[:, 1], traces[:, 4], traces[5000:, 7], traces[100] = 3, np.nan, np.nan, np.nan
    audited = audit(Recording(traces, 50))
    assert audited.excluded == {1: "constant trace", 4: "no values", 7: "many missing values"}
    assert audited.recording.names[:3] == ["1", "3", "4"]
    assert np.flatnonzero(~audited.recording.valid).tolist() == [100]
    assert "(constant trace): 2" in audited.findings[0].text


def test_a_recording_with_no_signal_is_refused():
    with pytest.raises(InputError, match="constant"):
        audit(Recording(np.ones((100, 3)), 10))


def test_holes_in_single_cells_cost_no_frames_and_blank_frames_are_gaps(traces):
    traces += 5
    traces[1:-1][np.random.default_rng(0).random((len(traces) - 2, 16)) < 0.005] = np.nan
    traces[300:320] = 0
    recording = Recording(traces, 50)
    assert np.flatnonzero(~audit(recording).recording.valid).tolist() == list(range(300, 320))
    assert np.isnan(recording.traces).any()


@pytest.mark.parametrize(("mean", "spread", "length"), [(0.3, 0.1, 1), (-0.2, 0.05, 1), (0, 0.3, 4)])
def test_exactly_the_frames_that_moved_are_masked(traces, mean, spread, length):
    moved = np.add.outer(np.arange(130, 20_000, 1000), np.arange(length))
    traces[moved] += np.random.default_rng(0).normal(mean, spread, (len(moved), 1, 16))
    audited = audit(Recording(traces, 50))
    assert found(audited) == {"motion": "corrected"}
    assert np.flatnonzero(~audited.recording.valid).tolist() == moved.ravel().tolist()


@pytest.mark.parametrize("step", [0.5, -0.5, np.linspace(-1, 1, 16)])
def test_a_step_becomes_a_join_and_is_levelled(traces, planted, step):
    traces[10_200:] += step
    mended = audit(Recording(traces, 50)).recording
    assert len(mended.joins) == 1 and mended.history[10_200] <= 0 < mended.history[10_203]
    assert np.nanmean(np.abs(mended.traces - planted[0].traces)) < 0.02


def test_bleaching_is_undone_even_below_zero(traces, planted):
    fading = np.exp(-np.linspace(0, 0.7, len(traces)))[:, None]
    audited = audit(Recording((traces + 3) * fading - 2, 50))
    assert found(audited) == {"bleaching": "corrected"}
    early, late = np.split(audited.recording.traces, 2)
    assert late.std() / early.std() == pytest.approx(traces[10_000:].std() / traces[:10_000].std(), abs=0.07)
    assert abs(np.median(late) - np.median(early)) < 0.02


def test_a_whole_recording_is_turned_over_but_never_one_cell(traces):
    upright = audit(Recording(7 - traces, 50)).recording.traces
    np.testing.assert_allclose(upright - upright[0], traces - traces[0], atol=1e-5)
    traces[:, :3] *= -1
    assert "inverted transients" not in found(audit(Recording(traces, 50)))


def test_a_split_cell_is_left_out_with_positions_and_only_flagged_without(traces):
    copy = 0.6 * traces[:, 2] + np.random.default_rng(0).normal(0, 0.02, len(traces))
    both = np.column_stack([traces, copy])
    placed = audit(Recording(both, 50, np.vstack([PLACES, PLACES[2] + 0.01])))
    assert placed.excluded == {16: "duplicate of 3"}
    for positions in (None, np.vstack([PLACES, [5, 5]])):
        result = calwire.infer(Recording(both, 50, positions), "xcorr")
        assert (result.excluded, found(audit(Recording(both, 50, positions)))) == (
            {},
            {"duplicate ROIs": "flagged"},
        )
        assert result.scores[2, 16] == result.scores[16, 2] == result.scores.min()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda x: x.mean(axis=1), "mean"),
        (lambda x: x.mean(axis=1).round(2), "mean"),
        (lambda x: x.sum(axis=1), "mean"),
        (lambda x: np.median(x, axis=1), "median"),
        (lambda x: x[:, 4:9].mean(axis=1), "mean"),
        (lambda x: np.arange(len(x)) / 50, "clock"),
        (lambda x: np.arange(len(x)) % 500, "clock"),
        (lambda x: -np.arange(len(x)), "clock"),
        (lambda x: x.max(axis=1), "greatest"),
        (lambda x: np.arange(len(x)) // 1000, "step|clock"),
        (lambda x: np.arange(len(x)) // 100 * 5 % 8 * 45, "step|clock"),
        (lambda x: np.random.default_rng(0).integers(8, size=200).repeat(100), "step"),
        (lambda x: np.arange(len(x)) % 700 == 9, "step"),
        (lambda x: np.arange(len(x)) > 9000, "step"),
        (
            lambda x: 5 * (np.arange(len(x)) % 500 < 100) + np.random.default_rng(0).normal(0, 0.05, len(x)),
            "step",
        ),
    ],
)
def test_what_is_no_cell_is_left_out(traces, make, reason):
    audited = audit(Recording(np.insert(traces, 3, make(traces), axis=1), 50))
    assert list(audited.excluded) == [3] and re.search(reason, audited.excluded[3])
    np.testing.assert_array_equal(audited.recording.traces, traces)


def test_two_cells_are_told_from_their_mean_and_from_many_stimuli(traces):
    stimuli = np.random.default_rng(0).integers(4, size=(200, 3)).repeat(100, axis=0)
    audited = audit(Recording(np.column_stack([traces[:, 1:3], traces[:, 1:3].mean(axis=1), stimuli]), 50))
    assert audited.kept.tolist() == [0, 1]


def test_motion_is_seen_in_three_cells(traces):
    traces[130::1000] -= 0.5
    assert np.flatnonzero(~audit(Recording(traces[:, :3], 50)).recording.valid).tolist() == list(
        range(130, 20_000, 1000)
    )


def test_several_summaries_are_left_out_together(traces):
    extra = [np.arange(len(traces)), traces.sum(axis=1), traces.mean(axis=1), traces.std(axis=1) / 4]
    audited = audit(Recording(np.column_stack([traces, *extra]), 50))
    assert list(audited.excluded) == [16, 17, 18, 19]


@pytest.mark.parametrize(
    ("place", "value", "gaps"),
    [
        (np.s_[5000, 3], -9999, []),
        (np.s_[5000, 3], 65535, []),
        (np.s_[5000:5400, 3], -9999, range(5000, 5400)),
        (np.s_[-1], 65535, [19_999]),
        (np.s_[:2], 500, [0, 1]),
        (np.s_[7000], 1e30, [7000]),
    ],
)
def test_wild_values_are_taken_as_missing(traces, planted, place, value, gaps):
    traces[place] = value
    audited = audit(Recording(traces, 50))
    valid = audited.recording.valid
    assert set(found(audited)) - {"missing frames"} == {"outliers"}
    assert np.flatnonzero(~valid).tolist() == list(gaps)
    assert np.abs(audited.recording.traces - planted[0].traces)[valid].max() < 0.2


@pytest.mark.parametrize("rate", [2, 30])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_strong_stimuli_and_very_unequal_rates_are_no_fault(rate, noise):
    rng = np.random.default_rng(0)
    chance = np.tile(np.logspace(-4, -1, 40), (6000, 1))
    chance[::100, ::2] = 0.9
    traces = lfilter([1], [1, -np.exp(-1 / (0.5 * rate))], rng.random(chance.shape) < chance, axis=0)
    traces[:, :3] += 1e-3 * rng.normal(size=(6000, 3))
    audited = audit(Recording((traces + rng.normal(0, noise, traces.shape)).round(4), rate))
    assert not {"outliers", "not cells", "trials"} & set(found(audited))


def test_trials_joined_end_to_end_are_found(traces):
    equal = traces.reshape(50, 400, 16)[:, :250].reshape(-1, 16)
    assert audit(Recording(equal, 50)).recording.joins == tuple(range(250, 12_500, 250))
    lengths = np.random.default_rng(0).integers(150, 300, 50)
    unequal = np.vstack([trial[:length] for trial, length in zip(np.split(traces, 50), lengths, strict=True)])
    starts = np.cumsum(lengths) - lengths
    audited = audit(Recording(unequal, 50, stimuli={"onset": starts / 50 + 1}))
    assert audited.recording.joins == tuple(starts[1:])


def test_deconvolved_and_transposed_traces_are_refused(traces):
    rises = np.diff(traces, axis=0)
    for spikes in (rises > 0.1, np.where(rises > 0.02, rises, 0)):
        with pytest.raises(InputError, match="deconvolved"):
            audit(Recording(spikes, 50))
    transients = np.where(traces > 0.1, traces, 0)
    assert not audit(Recording(transients, 50)).excluded
    assert found(audit(Recording((traces - 0.04).clip(0), 50)))["deconvolved traces"] == "flagged"
    many = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(300, 200)))
    with pytest.raises(InputError, match="swapped"):
        audit(Recording(many, 50))


def test_a_faithful_follower_is_no_duplicate(traces):
    follower = np.roll(traces[:, 2], 1)
    assert found(audit(Recording(np.column_stack([traces, follower]), 50))) == {}


@pytest.mark.parametrize("method", ["gte", "xcorr", "granger"])
def test_scan_order_gives_no_direction(method):
    rng = np.random.default_rng(0)
    cells, frames, positions = 40, 12_000, rng.uniform(size=(40, 2))
    onsets = rng.uniform(0, frames - 2, 900)
    event, cell = np.nonzero(rng.random((len(onsets), cells)) < 0.3)
    spikes = np.zeros((frames, cells))
    spikes[np.ceil(onsets[event] - positions[cell, 1]).astype(int), cell] = 1
    values = lfilter([1], [1, -0.8], spikes, axis=0) + rng.normal(0, 0.1, spikes.shape)
    recording = Recording(values, 10, positions)

    def share_from_later_cells(**options):
        links = calwire.infer(recording, method, burst_level=None, same_bin=False, **options).links(top=200)
        source, target = links.select("source", "target").cast(int).to_numpy().T - 1
        return np.mean(positions[source, 1] > positions[target, 1])

    assert found(audit(recording)) == {"scan order": "corrected"}
    assert share_from_later_cells(clean=False) > 0.7
    assert share_from_later_cells() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "random"])
def test_every_method_finds_the_links_through_every_fault_at_once(method, traces, planted):
    rng = np.random.default_rng(0)
    traces = np.column_stack([traces, traces[:, 0] * 0.9, np.zeros(len(traces))])
    traces[130::1000, :17] += rng.normal(0.3, 0.2, (20, 17))
    traces[10_200:, :17] += 0.7
    traces[rng.random(len(traces)) < 0.02] = np.nan
    result = calwire.infer(Recording(-traces, 50, np.vstack([PLACES, PLACES[:2]])), method)
    assert result.excluded == {16: "duplicate of 1", 17: "constant trace"}
    assert calwire.evaluate(result.scores[:16, :16], planted[1]).auroc > 0.97


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(40))
def test_any_recording_comes_through_finite_and_untouched(seed):
    rng = np.random.default_rng(seed)
    frames, cells = int(10 ** rng.uniform(0.5, 3.7)), int(10 ** rng.uniform(0, 1.6))
    rate, shape = 10 ** rng.uniform(-1.5, 2.5), (frames, cells)
    values = lfilter([1], [1, -rng.uniform(0, 1)], rng.random(shape) < 10 ** rng.uniform(-2.5, 0), axis=0)
    values += (
        rng.choice([0, 0.01, 1]) * rng.normal(size=shape)
        + rng.choice([0, -5]) * np.linspace(0, 1, frames)[:, None]
    )
    for _ in range(rng.integers(5)):
        start = rng.integers(frames)
        part = values[start : start + int(frames ** rng.random() + 1), :: rng.choice([1, 1, 3])]
        part[:] = (
            rng.choice([0, 1]) * part + rng.choice([0, 9, -9, np.nan, np.inf])
            if np.isfinite(part).all()
            else 0
        )
    values[:2] = rng.normal(size=(2, cells))
    recording = Recording(values * 10 ** rng.uniform(-6, 6), rate, rng.integers(3, size=(cells, 2)))
    before = recording.traces.copy()
    mended = audit(recording).recording
    assert np.isfinite(mended.traces[mended.valid]).all()
    np.testing.assert_array_equal(recording.traces, before)


def test_periods_are_left_out_by_the_files_clock():
    times = np.concatenate([np.arange(100), np.arange(500, 600)]) / 10 + 1e9
    recording = Recording(np.zeros(200), 10, times=times).during(1, 58, exclude=[(4.95, 52.05)])
    assert np.flatnonzero(recording.keep).tolist() == [*range(10, 50), *range(121, 180)]
    assert "4.95 to 52.05 s" in recording.notes[-1]


@pytest.mark.parametrize(
    "period", [{"start": -1}, {"start": 5, "stop": 2}, {"start": 99}, {"exclude": (1, 2)}]
)
def test_an_impossible_period_is_refused(period):
    with pytest.raises(InputError, match="period"):
        Recording(np.zeros(200), 10).during(**period)


@pytest.mark.parametrize("command", [["infer", "-m", "xcorr"], ["explore"]])
def test_the_terminal_the_record_and_the_report_list_what_was_done(command, traces, tmp_path):
    traces[:, 3] = 0
    traces[10_200:, 4:] += 1
    np.save(tmp_path / "traces.npy", traces)
    periods = ["--start", "2", "--stop", "390", "--exclude", "20:25,30-31", "--exclude", "50:54"]
    arguments = [*command, str(tmp_path / "traces.npy"), "--rate", "50", "-o", str(tmp_path / "out")]
    printed = " ".join(CliRunner().invoke(app, [*arguments, *periods]).output.split())
    for text in (printed, *((tmp_path / "out" / name).read_text() for name in ("run.json", "report.html"))):
        for told in ("Left out 1100 frames, as asked", "(constant trace): 4", "baseline steps at 204.0 s"):
            assert told in text
    assert "FROM:TO" in CliRunner().invoke(app, [*arguments, "--exclude", "stimulus"]).output


@pytest.mark.parametrize("frames", [[0], [-2, -1]])
def test_a_moderately_wild_frame_at_an_end_is_left_out(traces, frames):
    spoilt = np.array(traces)
    spoilt[frames] = traces.max(axis=0) + np.ptp(traces, axis=0)
    usable = audit(calwire.Recording(spoilt, 5)).recording
    assert not usable.valid[frames].any()
    assert usable.valid.sum() == len(traces) - len(frames)


def test_a_second_series_of_the_same_cells_is_left_out(traces):
    cells = traces.shape[1]
    audited = audit(calwire.Recording(np.hstack([traces, 500 + 100 * traces]), 20))
    assert list(audited.excluded) == list(range(cells, 2 * cells))


@pytest.mark.parametrize("levels", [[0, 5], [0, 5, 0, 5], [0, 3, 1, 4, 2, 0, 5, 1]])
def test_an_analogue_channel_that_steps_is_no_cell(traces, levels):
    steps = np.array(levels)[np.arange(len(traces)) * len(levels) // len(traces)]
    channel = steps + np.random.default_rng(0).normal(0, 0.02, len(traces))
    excluded = audit(Recording(np.column_stack([traces, channel]), 20)).excluded
    assert excluded == {16: "a step function, such as a stimulus"}


def test_the_mean_of_normalised_traces_beside_raw_ones_is_no_cell(traces):
    raw = (1 + traces) * np.linspace(200, 900, 16)
    excluded = audit(Recording(np.column_stack([raw, traces.mean(axis=1)]), 20)).excluded
    assert excluded == {16: "a mean or sum of other traces"}
