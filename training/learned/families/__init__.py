"""The families of training cultures. A new family is a function that grows a culture, and a row here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from training.learned.culture import Culture
from training.learned.draws import Draws
from training.learned.families import circuits, drives, networks, real
from training.learned.store import Arrays, Store

_ATTEMPTS = 100
# Of every 14 cultures of a family, these are kept from the networks.
_ROLES = {1: "calibration", 8: "calibration", 4: "test"}
_ROLE_PERIOD = 14


@dataclass(frozen=True)
class Family:
    """`grow` returns None for a draw that fell silent or ran away, which is then drawn again."""

    grow: Callable[..., Culture | None]
    cultures: int
    cameras: dict[str, float]  # the chance of each kind in `cameras.CAMERAS`
    films: tuple[str, ...] = ("whole", "part", "dish")  # see `recordings.FILMS`
    most_samples: float = 2e7
    needs_real_spikes: bool = False


_DYES = {"dye": 0.68, "indicator": 0.24, "slow": 0.08}
_INDICATORS = {"dye": 0.1, "indicator": 0.55, "fast": 0.1, "slow": 0.25}
_AWAKE = {"indicator": 0.4, "fast": 0.5, "slow": 0.1}
_REAL = {"dye": 0.05, "indicator": 0.25, "fast": 0.7}
_LARGE = ("whole", "part", "tile")


def _network(dynamics: Callable[..., networks.Dynamics], **options: object) -> Callable[..., Culture | None]:
    return partial(networks.grow, dynamics, **options)


def _awake(drive: drives.Drive, cultures: int) -> Family:
    return Family(partial(circuits.awake, drive), cultures, _AWAKE, ("whole", "part or dish"), 8e6)


def _real(grow: Callable[..., Culture | None], cultures: int) -> Family:
    return Family(grow, cultures, _REAL, ("whole", "part or dish"), 1.3e7, needs_real_spikes=True)


FAMILIES = {
    "challenge-full-size": Family(
        networks.full_size, 12, {"challenge": 1}, ("whole", "long part", "tile"), 2e8
    ),
    "modular": Family(networks.modular, 28, {"dye": 0.9, "indicator": 0.1}, _LARGE, 5e7),
    "challenge": Family(_network(networks.challenge, brief_bursts=True), 112, _DYES),
    "suprathreshold": Family(_network(networks.suprathreshold, brief_bursts=True), 112, _DYES),
    "near-threshold": Family(_network(networks.near_threshold, brief_bursts=True), 70, _DYES),
    "adapting": Family(_network(networks.adapting), 140, _INDICATORS, most_samples=1.3e7),
    "irregular": Family(_network(networks.irregular), 112, _INDICATORS, most_samples=1.3e7),
    "slow-synapses": Family(_network(networks.slow_synapses), 126, {"indicator": 0.4, "slow": 0.6}),
    "driven-bursts": Family(circuits.driven_bursts, 84, _INDICATORS, most_samples=7e6),
    "stimuli": _awake(drives.stimuli, 70),
    "film": _awake(drives.film, 70),
    "sequences": _awake(drives.sequences, 70),
    "place-fields": _awake(drives.place_fields, 70),
    "rhythms": _awake(drives.rhythms, 56),
    "assemblies": _awake(drives.assemblies, 98),
    "arousal": _awake(drives.arousal, 42),
    "wide-field": Family(circuits.wide_field, 28, _AWAKE, ("tile",), 2.2e7),
    "unequal-rates": Family(circuits.unequal_rates, 98, _REAL, ("whole", "part or dish"), 9e6),
    "real": _real(real.as_recorded, 70),
    "real-planted": _real(real.planted, 70),
    "real-dithered": _real(real.dithered, 70),
}


def culture_names(family: str, scale: float = 1.0) -> list[str]:
    return [f"{family}_{number}" for number in range(round(FAMILIES[family].cultures * scale))]


def culture_of(item: str) -> str:
    """Items are named FAMILY_NUMBER, or FAMILY_NUMBER_FILM for a recording of that culture."""
    return "_".join(item.split("_")[:2])


def family_of(item: str) -> str:
    return item.split("_")[0]


def role_of(item: str) -> str:
    """Whether an item serves for "training", "calibration" or the "test"."""
    return _ROLES.get(int(item.split("_")[1]) % _ROLE_PERIOD, "training")


def grow_culture(store: Store, name: str) -> Arrays:
    family = FAMILIES[family_of(name)]
    data = [store.real_spikes] if family.needs_real_spikes else []
    for attempt in range(_ATTEMPTS):
        if culture := family.grow(*data, Draws(store.seed, name, attempt)):
            return culture.to_arrays()
    raise RuntimeError(f"No draw of {name} gave a usable culture.")


def read_culture(store: Store, item: str) -> Culture:
    return Culture.from_arrays(store.read("cultures", culture_of(item)))
