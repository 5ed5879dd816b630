"""Readers' drawings are laid over a segmenter's outline. What a reader has not drawn stays the segmenter's."""

from dataclasses import replace

import numpy as np

from octreview.domain.outline import (
    BM,
    ILM,
    LESION_CLASSES,
    RPE,
    Drawing,
    FindingMask,
    LayerLines,
    Lesion,
    Lines,
    Outline,
    Provenance,
    Source,
)
from octreview.review.drawing.lines import in_order
from octreview.support.text import capitalised

VOUCHED_SHARE = 0.95  # of the segmenter's ILM and Bruch's membrane, which a reader must have replaced to end the doubt
LEAST_MOVE = 0.5  # rows
COMPLETED = "completed by the proposal"  # it is only shown, since any edit brings an action of its own


def as_proposal(outline: Outline | None, model: str = "") -> Drawing:
    """Return a segmenter's outline in the form that the tools edit. It is no reader's."""
    if outline is None:
        return Drawing()
    provenance = Provenance(began_as=Source.MODEL, proposed_by=model)
    lines = LayerLines(outline.lines, np.isfinite(outline.lines).sum(axis=0) == 0, len(outline.mask), provenance)
    return Drawing(FindingMask(outline.mask, LESION_CLASSES, provenance), lines)


def laid_over(drawing: Drawing, proposal: Drawing) -> Drawing:
    """Return what a viewer shows, and what the next edit starts from."""
    lines = drawing.lines or proposal.lines
    proposed_mask = proposal.mask
    if drawing.lines and proposal.lines:
        lines = _lines_over(drawing.lines, proposal.lines)
        if proposed_mask:
            proposed_mask = _kept_between(proposed_mask, proposal.lines.heights, lines.heights)
    if drawing.mask and proposed_mask:
        return Drawing(_mask_over(drawing.mask, proposed_mask), lines)
    return Drawing(drawing.mask or proposed_mask, lines)


def corrected(outline: Outline | None, drawing: Drawing, like: Outline | None = None) -> Outline | None:
    """Return the outline that numbers rest on. Without the segmenter's, `like` says where the B-scan's panel is."""
    if outline:
        drawing = drawing.of_shape(outline.mask.shape)
    if not drawing.parts:
        return outline
    shape = drawing.parts[0].shape
    drawing = drawing.of_shape(shape)
    mask, lines = laid_over(drawing, as_proposal(outline))
    panel = outline or like
    return Outline(
        lines=(lines or LayerLines.blank(shape)).heights,
        mask=mask.lesion_mask if mask else np.zeros(shape, np.uint8),
        columns=panel.columns if panel else (0, shape[1]),
        in_doubt=bool(outline and outline.in_doubt and not replaces_lines(drawing.lines, outline)),
        rows=panel.rows if panel else None,
        lines_by=drawing.lines.provenance.reader if drawing.lines else "",
        mask_by=drawing.mask.provenance.reader if drawing.mask and _changes_lesions(drawing.mask, outline) else "",
    )


def authors_in_words(drawing: Drawing) -> str:
    """Say whose the lines and the mask are, as in "Mask: by Ann; lines: model's proposal"."""
    authors = [_author(part.provenance) for part in drawing.parts]
    if len(set(authors)) > 1:
        return f"Mask: {authors[0]}; lines: {authors[1]}"
    return capitalised(authors[0]) if authors else ""


def _author(provenance: Provenance) -> str:
    if provenance.action == COMPLETED:
        return f"by {provenance.reader} and the model"
    if provenance.reader:
        return f"by {provenance.reader}"
    words = {Source.MODEL: "model's proposal", Source.SCANNER: "scanner's", Source.DATA_SET: "data set's"}
    return words.get(provenance.began_as, "")


def replaces_lines(lines: LayerLines | None, outline: Outline) -> bool:
    if lines is None:
        return False
    is_drawn = np.isfinite(lines.heights[[ILM, BM]]) | lines.without_retina
    is_proposed = np.isfinite(outline.lines[[ILM, BM]])
    return bool((is_drawn & is_proposed).sum() >= VOUCHED_SHARE * is_proposed.sum())


def _changes_lesions(mask: FindingMask, outline: Outline | None) -> bool:
    return bool(mask.lesions) or bool(outline and outline.mask[mask.labels > 0].any())


def _kept_between(proposed: FindingMask, before: Lines, now: Lines) -> FindingMask:
    """Where a line has moved, proposed fluid stays only above the RPE, and a detachment only under it."""
    has_moved = ~np.isclose(before, now, rtol=0, atol=LEAST_MOVE, equal_nan=True)
    columns = np.flatnonzero(has_moved.any(axis=0))
    rows, places = np.nonzero(proposed.labels[:, columns])
    columns = columns[places]
    is_ped = proposed.lesion_mask[rows, columns] == Lesion.PED
    upper, lower = np.where(is_ped, RPE, ILM), np.where(is_ped, BM, RPE)
    is_above = has_moved[upper, columns] & ~(rows + 0.5 > now[upper, columns])
    is_below = has_moved[lower, columns] & ~(rows + 0.5 < now[lower, columns])
    is_outside = is_above | is_below
    if not is_outside.any():
        return proposed
    labels = proposed.labels.copy()
    labels[rows[is_outside], columns[is_outside]] = 0
    return replace(proposed, labels=labels)


def _mask_over(mask: FindingMask, proposed: FindingMask) -> FindingMask:
    missing = [found for found in proposed.legend if found.lesion not in mask.lesions and found.name not in mask.names]
    if not missing:
        return mask
    whole = mask.covering(*missing)
    labels = mask.labels.copy()
    for mask_class in missing:
        labels[proposed.region(mask_class.name) & (mask.labels == 0)] = whole.label_of(mask_class.name)
    return replace(whole, labels=labels, provenance=_with_source(mask.provenance, proposed.provenance))


def _lines_over(lines: LayerLines, proposed: LayerLines) -> LayerLines:
    is_drawn = np.isfinite(lines.heights) | lines.without_retina
    if (is_drawn | np.isnan(proposed.heights)).all():
        return lines
    heights = in_order(np.where(is_drawn, lines.heights, proposed.heights), is_drawn)
    return replace(lines, heights=heights, provenance=_with_source(lines.provenance, proposed.provenance))


def _with_source(drawn: Provenance, proposed: Provenance) -> Provenance:
    """Whatever is edited next holds some of the proposal, and its record must say so."""
    began_as = drawn.began_as or proposed.began_as
    return drawn._replace(began_as=began_as, proposed_by=proposed.proposed_by, action=COMPLETED)
