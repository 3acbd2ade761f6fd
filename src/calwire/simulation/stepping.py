"""The compiled loop that steps every cell of a network together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from calwire._runtime.compiling import compiled

# Keeps decaying currents out of the denormal range, where some processors are a hundred times slower.
_TRICKLE = np.float32(1e-20)
_ONE = np.float32(1)
_LOWEST_VOLTAGE = np.float32(-1.5)
_INVERSE_EXCITATORY_REVERSAL = np.float32(1 / 4.5)


class Constants(NamedTuple):
    plain: bool  # leaky cells with only fast excitation, which have a shorter loop
    random_threshold: bool
    steps_per_bin: int
    refractory_steps: int
    leak: np.float32
    upswing: np.float32
    peak: np.float32
    reset: np.float32
    shunt: np.float32
    resonance: np.float32
    slow_share: np.float32
    membrane_kept: np.float32
    fast_kept: np.float32
    slow_kept: np.float32
    inhibition_kept: np.float32
    adaptation_kept: np.float32
    use: float
    inactivation_steps: float
    facilitation_steps: float


class PerCell(NamedTuple):
    bias: np.ndarray
    adaptation: np.ndarray
    delay_steps: np.ndarray
    recovery_steps: np.ndarray


class State(NamedTuple):
    """Synaptic variables hold the charge that has yet to reach the cell."""

    voltage: np.ndarray
    threshold: np.ndarray
    arriving: np.ndarray
    fast: np.ndarray
    slow: np.ndarray
    inhibition: np.ndarray
    adaptation: np.ndarray
    resources: np.ndarray  # per source: active, inactive, use
    last_spike: np.ndarray
    refractory: np.ndarray  # the cells that are held at reset
    refractory_count: np.ndarray
    queue: np.ndarray  # a ring, one row a step, of the sources whose spikes arrive then
    queue_release: np.ndarray
    queue_count: np.ndarray
    until_input: np.ndarray
    random: np.ndarray


def resting_state(constants: Constants, per_cell: PerCell, seed: int) -> State:
    cells = len(per_cell.bias)
    slots = int(per_cell.delay_steps.max()) + 1
    voltage, arriving, fast, slow, inhibition, adaptation = np.zeros((6, cells), np.float32)
    return State(
        voltage, np.full(cells, constants.peak), arriving, fast, slow, inhibition, adaptation,
        resources=np.zeros((cells, 3)),
        last_spike=np.full(cells, -(2**40)),
        refractory=np.zeros(cells, np.int32),
        refractory_count=np.zeros(1, np.int64),
        queue=np.zeros((slots, cells), np.int32),
        queue_release=np.zeros((slots, cells), np.float32),
        queue_count=np.zeros(slots, np.int64),
        until_input=np.ones(1),
        random=np.array([seed], np.uint64),
    )  # fmt: skip


@compiled(inline="always")
def _uniform(seed: np.uint64) -> tuple[np.uint64, float]:
    """One xorshift step: the next seed and a number strictly between 0 and 1."""
    seed ^= seed << np.uint64(13)
    seed ^= seed >> np.uint64(7)
    seed ^= seed << np.uint64(17)
    return seed, (np.int64(seed >> np.uint64(12)) + 0.5) * 2.0**-52


@compiled(fastmath={"contract"}, inline="always")
def _step_plain(voltage: np.ndarray, arriving: np.ndarray, fast: np.ndarray, c: Constants) -> bool:
    passed = _ONE - c.fast_kept
    crossed = False
    for cell in range(len(voltage)):
        charge = fast[cell]
        now = voltage[cell] * c.membrane_kept + charge * passed
        fast[cell] = charge * c.fast_kept + arriving[cell] * passed
        arriving[cell] = arriving[cell] * c.fast_kept + _TRICKLE
        voltage[cell] = now
        crossed |= now >= _ONE
    return crossed


@compiled(fastmath={"contract"})
def _step_full(state: State, bias: np.ndarray, c: Constants) -> bool:
    voltage, threshold, arriving, fast, slow, inhibition, adaptation = state[:7]
    passed, relaxed = _ONE - c.fast_kept, _ONE - c.membrane_kept
    # Three short loops, because the compiler does not vectorise one that writes so many arrays.
    crossed = False
    for cell in range(len(voltage)):
        before = voltage[cell]
        own = before * (c.upswing * before - c.leak) + bias[cell] - adaptation[cell]
        excited = fast[cell] * passed + slow[cell] * (_ONE - c.slow_kept)
        inhibited = inhibition[cell] * (_ONE - c.inhibition_kept)
        now = before + relaxed * own + excited * (_ONE - c.shunt * before * _INVERSE_EXCITATORY_REVERSAL)
        now += inhibited * (_ONE + c.shunt * before)
        now = now if now > _LOWEST_VOLTAGE else _LOWEST_VOLTAGE
        voltage[cell] = now
        crossed |= now >= threshold[cell]
    for cell in range(len(voltage)):
        fast[cell] = fast[cell] * c.fast_kept + arriving[cell] * passed
        arriving[cell] = arriving[cell] * c.fast_kept + _TRICKLE
        slow[cell] = slow[cell] * c.slow_kept + _TRICKLE
    fed = c.resonance * (_ONE - c.adaptation_kept)
    for cell in range(len(voltage)):
        inhibition[cell] = inhibition[cell] * c.inhibition_kept - _TRICKLE
        adaptation[cell] = adaptation[cell] * c.adaptation_kept + fed * voltage[cell] + _TRICKLE
    return crossed


@compiled()
def _release(resources: np.ndarray, elapsed: float, recovery: float, c: Constants) -> float:
    """The share of a source's transmitter that a spike releases, ``elapsed`` steps after its last."""
    active, inactive, use = resources[0], resources[1], resources[2]
    still_active, still_inactive = np.exp(-elapsed / c.inactivation_steps), np.exp(-elapsed / recovery)
    handed_on = (still_inactive - still_active) * recovery / (recovery - c.inactivation_steps)
    inactive = inactive * still_inactive + active * handed_on
    active *= still_active
    use *= np.exp(-elapsed / c.facilitation_steps)
    use += c.use * (1 - use)
    released = use * (1 - active - inactive)
    resources[0], resources[1], resources[2] = active + released, inactive, use
    return released


@compiled(fastmath={"contract"})
def advance(
    state: State,
    c: Constants,
    per_cell: PerCell,
    first_link: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    inputs: np.ndarray,
    lottery: np.ndarray,
    sizes: np.ndarray,
    step: int,
    fired: np.ndarray,
) -> int:
    """Run one bin for each row of ``inputs``, writing (cell, step) rows to ``fired``; return their count."""
    voltage, threshold, arriving, fast, slow, inhibition, adaptation = state[:7]
    resources, last_spike, resting, resting_count, queue, queue_release, queue_count = state[7:14]
    seed, until_input, refractory = state.random[0], state.until_input[0], resting_count[0]
    cells, slots, total = len(voltage), len(queue_count), 0
    slot = step % slots
    for row in range(len(inputs)):
        expected = inputs[row].sum()
        for _ in range(c.steps_per_bin):
            until_input -= expected
            while until_input < 0:
                seed, draw = _uniform(seed)
                until_input -= np.log(draw)
                seed, draw = _uniform(seed)
                drive, share = 0, draw * expected
                while drive < len(sizes) - 1 and share > inputs[row, drive]:
                    share -= inputs[row, drive]
                    drive += 1
                seed, draw = _uniform(seed)
                ticket = draw * lottery.shape[1]
                size = sizes[drive, 0] * (1 + sizes[drive, 1] * (2 * (ticket - int(ticket)) - 1))
                arriving[lottery[drive, int(ticket)]] += size

            for entry in range(queue_count[slot]):
                source, released = queue[slot, entry], queue_release[slot, entry]
                for link in range(first_link[source], first_link[source + 1]):
                    charge = weights[link] * released
                    if charge < 0:
                        inhibition[targets[link]] += charge
                    else:
                        arriving[targets[link]] += charge * (1 - c.slow_share)
                        slow[targets[link]] += charge * c.slow_share
            queue_count[slot] = 0

            if c.plain:
                crossed = _step_plain(voltage, arriving, fast, c)
            else:
                crossed = _step_full(state, per_cell.bias, c)

            still = 0
            for entry in range(refractory):
                cell = resting[entry]
                voltage[cell] = c.reset
                if step - last_spike[cell] < c.refractory_steps:
                    resting[still] = cell
                    still += 1
            refractory = still

            for cell in range(cells if crossed else 0):
                if voltage[cell] < threshold[cell]:
                    continue
                due = (slot + per_cell.delay_steps[cell]) % slots
                queue[due, queue_count[due]] = cell
                queue_release[due, queue_count[due]] = _release(
                    resources[cell], step - last_spike[cell], per_cell.recovery_steps[cell], c
                )
                queue_count[due] += 1
                voltage[cell], last_spike[cell], resting[refractory] = c.reset, step, cell
                refractory += 1
                adaptation[cell] += per_cell.adaptation[cell]
                if c.random_threshold:
                    seed, draw = _uniform(seed)
                    threshold[cell] = c.reset + 1e-3 - np.log(draw)
                fired[total, 0], fired[total, 1] = cell, step
                total += 1
            if total > len(fired) - cells:
                return total
            step += 1
            slot = slot + 1 if slot + 1 < slots else 0
    state.random[0], state.until_input[0], resting_count[0] = seed, until_input, refractory
    return total
