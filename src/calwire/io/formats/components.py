"""The variables that EXTRACT, CNMF-E and CaImAn leave in a MATLAB or NumPy file, known by their names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from calwire.io.formats import rois
from calwire.io.formats.arrays import Variables, sibling
from calwire.io.stored import Stored, require_room

CNMF_PARTS = r"A|C|S|YrA|b|f|W|b0|b0_new|Cn|PNR|C_df|Df|F_dff|[AC]_prev|Coor|P|options|kernel|bl|c1|g|sn"


@dataclass(frozen=True)
class Layout:
    """One tool's names. A struct is its output if it holds `traces` and all that is `required`.

    `parts` matches the tool's other variables, which are no further recordings.
    """

    traces: str
    required: tuple[str, ...]
    parts: str
    footprints: str
    cells_in_rows: bool
    note: str


LAYOUTS = (
    Layout(
        "temporal_weights", (), "spatial_weights|info|config", "spatial_weights", False, "EXTRACT's traces"
    ),
    Layout("C_raw", ("C",), CNMF_PARTS, "A", True, "CNMF-E's raw traces, of which C is the denoised form"),
    Layout("C", ("A", "YrA"), CNMF_PARTS, "A", True, "CNMF's denoised traces"),
    Layout("C", ("A", "S"), CNMF_PARTS, "A", True, "CNMF's denoised traces"),
)


def outputs(found: Variables) -> Iterator[tuple[str, Layout]]:
    """The name of the traces in each struct that a known tool wrote, with that tool's layout."""
    for name in found:
        if name.rpartition("/")[2] in {layout.traces for layout in LAYOUTS} and len(found[name].axes) == 2:
            for layout in LAYOUTS:
                if all(sibling(name, part) in found for part in (layout.traces, *layout.required)):
                    yield sibling(name, layout.traces), layout
                    break


def is_part(name: str, traces: str, layout: Layout) -> bool:
    """Whether a variable is another part of the output that holds `traces`."""
    return name != traces and bool(re.match(f"{re.escape(sibling(traces, ''))}({layout.parts})(/|$)", name))


def cells_in_rows(found: Variables, name: str, layout: Layout) -> bool | None:
    """The tool's own orientation, if its footprints bear it out; people turn what they save again."""
    footprints = found.get(sibling(name, layout.footprints))
    cells = found[name].shape[0 if layout.cells_in_rows else -1]
    return layout.cells_in_rows if footprints and footprints.shape[-1:] == (cells,) else None


def completed(stored: Stored, found: Variables, name: str, layout: Layout) -> Stored:
    """The tool's default traces, with the residual that CNMF keeps apart from them."""
    residual = found.get(sibling(name, "YrA"))
    if layout.traces == "C" and residual is not None and residual.axes == stored.traces.shape:
        note = "YrA was added, which gives CNMF's traces with their noise."
        return replace(stored, traces=stored.traces + residual.read(), notes=(*stored.notes, note))
    return replace(stored, notes=(*stored.notes, f"These are {layout.note}."))


def with_positions(stored: Stored, found: Variables, name: str, layout: Layout) -> Stored:
    """Add the centres of the footprints, which are height by width by cells, or pixels by cells."""
    footprints, cells = found.get(sibling(name, layout.footprints)), stored.traces.shape[1]
    if footprints is None or not footprints.numeric or footprints.shape[-1:] != (cells,):
        return stored
    pixels, size = int(np.prod(footprints.shape[:-1])), _image_size(found, name, footprints.shape)
    if len(size) != 2 or np.prod(size) != pixels:
        return stored
    if len(footprints.shape) == 3:
        require_room(footprints.shape, footprints.dtype)
    centres = rois.footprint_centres(footprints.fetch().reshape((pixels, cells), order="F"), size)
    if np.isnan(centres).all():
        return stored
    return replace(
        stored, positions=centres, notes=(*stored.notes, "Positions are the footprints' centres, in pixels.")
    )


def _image_size(found: Variables, name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) == 3:
        return shape[:2]
    for keys in (("options/d1", "options/d2"), ("d1", "d2"), ("dims",)):
        stated = [found.get(sibling(name, key)) for key in keys]
        if all(each is not None and each.numeric for each in stated):
            return tuple(int(length) for each in stated if each for length in np.ravel(each.read()))
    correlation_image = found.get(sibling(name, "Cn"))
    return correlation_image.shape if correlation_image else ()
