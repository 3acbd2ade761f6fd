"""What identifies an inference, and the arguments that are refused."""

import json

import numpy as np
import polars as pl
import pytest

import calwire
from calwire import InputError, Recording
from calwire.inference.digest import digest
from calwire.inference.request import Request
from calwire.methods import METHODS


def test_digest_sees_any_change(planted):
    traces = planted[0].traces
    nudged, swapped = traces.copy(), traces.copy()
    nudged[12_345, 7] = np.nextafter(nudged[12_345, 7], 9)
    swapped[106, [0, 1]] = traces[106, [1, 0]]
    changes = [
        *({"traces": each} for each in (traces, nudged, swapped, traces[:, ::-1])),
        *({"rate": 25}, {"joins": [9]}, {"keep": np.arange(20_000) > 0}, {"positions": np.ones((16, 2))}),
        {"times": np.arange(20_000) / 50 + (np.arange(20_000) > 9)},
        *({"stimuli": pl.DataFrame({"onset": [10.0, 200], "duration": each})} for each in (1.0, 2.0)),
        *(
            {"behaviour": pl.DataFrame({"time": range(401), "speed": np.arange(401) % each})}
            for each in (3, 4)
        ),
        *({"labels": pl.DataFrame({"cell": planted[0].names, "type": each})} for each in "EI"),
    ]
    digests = {digest(Recording(**{"traces": traces, "rate": 50} | change)) for change in changes}
    assert len(digests) == len(changes) and digest(Recording(traces.copy(), 50)) in digests


def test_a_model_counts_by_its_content(planted, tmp_path):
    shipped, copy = METHODS["linear"].combiner.shipped_model, tmp_path / "model.json"
    copy.write_bytes(shipped.read_bytes())
    default = Request("linear").record(planted[0])
    assert Request("linear", options={"model": copy}).record(planted[0]) == default
    copy.write_text(json.dumps(json.loads(shipped.read_text())))
    assert Request("linear", options={"model": copy}).record(planted[0]) != default


def test_a_method_that_ignores_the_stimuli_says_so(planted):
    shown = Recording(planted[0].traces, 50, stimuli=pl.DataFrame({"onset": [10.0, 200], "duration": 2.0}))
    assert "does not use stimuli" in calwire.infer(shown, "random").notes[-1]
    assert calwire.infer(planted[0], "random").notes == []


@pytest.mark.parametrize("seed", [-1, 0.5, "1", None])
def test_impossible_seed(planted, seed):
    with pytest.raises(InputError, match="whole number"):
        calwire.infer(planted[0], "random", seed=seed)


@pytest.mark.parametrize("function", [calwire.infer, calwire.spikes])
@pytest.mark.parametrize("given", [np.zeros((500, 3)), "traces.csv"], ids=["array", "path"])
def test_only_a_recording_will_do(function, given):
    with pytest.raises(InputError, match=r"calwire\.Recording\(traces, rate\)"):
        function(given)


@pytest.mark.parametrize("options", [{}, {"detector": "deconvolution"}, {"threshold": 0.1}])
def test_spikes_of_an_excluded_cell_are_unknown(planted, options):
    traces = planted[0].traces[:6000, :6].copy()
    traces[:2000, 0] = np.nan
    spikes = calwire.spikes(Recording(traces, 50), **options)
    assert np.isnan(spikes[:, 0]).all() and (spikes[:2000, 1:].sum(axis=0) > 0).all()
