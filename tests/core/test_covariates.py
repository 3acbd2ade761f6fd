import numpy as np
import polars as pl

from calwire import Recording

STIMULI = {"onset": [-1.0, 20, 50, 80], "duration": [3.0, 2, 2, 2], "trial_type": ["a", "b", "a", "b"]}
BEHAVIOUR = {"time": np.arange(200) / 2, "speed": np.arange(200) % 7, "state": ["run", "rest"] * 100}
LABELS = {"cell": [3, 1], "type": ["PV", "pyramidal"]}


def recording(**tables):
    return Recording(np.random.default_rng(0).normal(size=(1000, 3)), 10, **tables)


def test_tables_follow_their_recording():
    whole = recording(stimuli=STIMULI, behaviour=BEHAVIOUR, labels=pl.DataFrame(LABELS))
    assert whole.stimuli.to_dict(as_series=False) == STIMULI
    assert whole.behaviour.schema == dict.fromkeys(["time", "speed", "state=rest", "state=run"], pl.Float64)
    assert whole.labels.rows() == [("1", "pyramidal"), ("2", None), ("3", "PV")]
    part = whole.cut(210, 700).binned(2).during(exclude=[(1, 2)]).select([2, 0])
    assert part.stimuli.rows() == [(-1, 2, "b"), (29, 2, "a")]
    assert part.behaviour.row(0) == (0, 42 % 7, 0, 1)
    assert part.labels.rows() == [("3", "PV"), ("1", "pyramidal")]
    assert whole.replace(stimuli=None).stimuli is None
