"""The compiled loops behind `counting`. They see only arrays; import this module on first use."""

from __future__ import annotations

import numpy as np

from calwire._runtime.compiling import compiled

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]

# Most counts are small, and looking one up is several times quicker than a logarithm.
N_LOG_N = np.arange(4096) * np.log2(np.maximum(np.arange(4096), 1))


@compiled()
def words(
    spike_starts: np.ndarray,
    spike_cells: np.ndarray,
    frames: np.ndarray,
    first_lag: int,
    bits: int,
    cells: int,
) -> Arrays:
    """The words over `bits` lags from `first_lag` that are not zero, with a row for each of `frames`."""
    capacity = 0
    for frame in frames:
        spikes = spike_starts[frame - first_lag + 1] - spike_starts[frame - first_lag - bits + 1]
        capacity += min(spikes, cells)
    starts = np.zeros(len(frames) + 1, np.int64)
    columns = np.empty(capacity + 1, np.uint32)
    values = np.empty(capacity, np.uint32)
    word = np.zeros(cells, np.uint32)
    size = 0
    for row, frame in enumerate(frames):
        for bit in range(bits):
            then = frame - first_lag - bit
            for spike in range(spike_starts[then], spike_starts[then + 1]):
                cell = spike_cells[spike]
                columns[size] = cell
                size += word[cell] == 0
                word[cell] |= 1 << bit
        for entry in range(starts[row], size):
            values[entry] = word[columns[entry]]
            word[columns[entry]] = 0
        starts[row + 1] = size
    return starts, columns[:size], values[:size]


@compiled()
def transposed(starts: np.ndarray, columns: np.ndarray, values: np.ndarray, cells: int) -> Arrays:
    """The same words with a row for each cell."""
    cell_starts = np.zeros(cells + 1, np.int64)
    for cell in columns:
        cell_starts[cell + 1] += 1
    cell_starts = np.cumsum(cell_starts)
    free = cell_starts[:-1].copy()
    rows, moved = np.empty_like(columns), np.empty_like(values)
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            place = free[columns[entry]]
            free[columns[entry]] += 1
            rows[place], moved[place] = row, values[entry]
    return cell_starts, rows, moved


@compiled()
def word_totals(columns: np.ndarray, values: np.ndarray, states: int, cells: int, frames: int) -> np.ndarray:
    """How often each cell shows each word, as ``[word, cell]``."""
    totals = np.zeros((states, cells), np.int32)
    totals[0, :] = frames
    for entry in range(len(columns)):
        totals[values[entry], columns[entry]] += 1
        totals[0, columns[entry]] -= 1
    return totals


@compiled()
def count_jointly(
    source_starts: np.ndarray,
    source_cells: np.ndarray,
    source_words: np.ndarray,
    target_starts: np.ndarray,
    target_rows: np.ndarray,
    target_words: np.ndarray,
    first_target: int,
    counts: np.ndarray,
) -> None:
    """Add to `counts` of ``[target, target's word, source's word, source]`` where neither word is zero."""
    for target in range(len(counts)):
        table = counts[target]
        for entry in range(target_starts[first_target + target], target_starts[first_target + target + 1]):
            row, word = target_rows[entry], target_words[entry]
            for other in range(np.uint64(source_starts[row]), np.uint64(source_starts[row + 1])):
                table[word, source_words[other], source_cells[other]] += 1


@compiled()
def count_zeros(counts: np.ndarray, source_totals: np.ndarray, target_totals: np.ndarray, first: int) -> None:
    """Fill in the counts where a word is zero, which are what the totals leave."""
    targets, target_states, source_states, cells = counts.shape
    for target in range(targets):
        table = counts[target]
        for source_word in range(source_states):
            for source in range(cells):
                table[0, source_word, source] = source_totals[source_word, source]
        for word in range(1, target_states):
            for source in range(cells):
                table[word, 0, source] = target_totals[word, first + target]
            for source_word in range(1, source_states):
                _subtract(table[word, 0], table[word, source_word])
            for source_word in range(source_states):
                _subtract(table[0, source_word], table[word, source_word])


@compiled(inline="always")
def _subtract(total: np.ndarray, part: np.ndarray) -> None:
    for index in range(len(total)):
        total[index] -= part[index]


@compiled(inline="always")
def _n_log_n(count: int, known: np.ndarray) -> float:
    return known[np.uint32(count)] if count < len(known) else count * np.log2(np.float64(count))


@compiled(inline="always")
def _split_entropy(silent: int, spiking: int, known: np.ndarray) -> float:
    """The entropy of a split of frames into silent and spiking ones, times their number."""
    return _n_log_n(silent + spiking, known) - _n_log_n(silent, known) - _n_log_n(spiking, known)


@compiled()
def conditional_information(counts: np.ndarray, known: np.ndarray) -> np.ndarray:
    """H(present | past) - H(present | past, source), the present being the target word's lowest bit."""
    targets, target_states, source_states, cells = counts.shape
    bits = np.zeros((targets, cells))
    for target in range(targets):
        frames = 0
        for past in range(0, target_states, 2):
            silent, spiking = counts[target, past], counts[target, past + 1]
            # The target's own totals are the same whichever source they are summed from.
            silent_total, spiking_total = silent[:, 0].sum(), spiking[:, 0].sum()
            frames += silent_total + spiking_total
            if silent_total == 0 or spiking_total == 0:
                continue
            bits[target] += _split_entropy(silent_total, spiking_total, known)
            for word in range(source_states):
                for source in range(cells):
                    bits[target, source] -= _split_entropy(silent[word, source], spiking[word, source], known)
        bits[target] /= frames
    return np.maximum(bits, 0.0)
