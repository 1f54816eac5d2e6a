"""Who is trained on and who is held out."""

from datetime import date

import numpy as np
import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.params.data import DataSet, Split
from monai_siaug.splits.joining import keep_one_copy, leave_out
from monai_siaug.splits.parts_record import PartsRecord
from monai_siaug.splits.sampling import draws

PARTS = ["train", "validation", "test"]
NONE, TRAIN, VALIDATION, TEST = range(-1, 3)
# An official validation list below both of these (Kermany's has 16 images) is topped up.
ENOUGH_TO_VALIDATE, ENOUGH_SHARE = 100, 0.02
# Of n patients without labels, this many times the root of n are held out: 500 of 10,000.
RESERVE = 5


def assign_parts(
    images: pd.DataFrame, entry: DataSet, settings: Split, record: PartsRecord, published: bool
) -> None:
    """Add `part`, which is the patient's, and `split`: the same for a labelled image in use, or else "".

    The table's marks come first, then the record, then `test_from`, and then a hash of the patient's id.
    Where a patient's images disagree, the most held-out part wins.
    """
    marked, known = _ranks(images.marked), _ranks(record.parts(images))
    dated = _ranks_by_date(images, marked, entry.test_from)
    usable = images.labelled & (images.excluded == "")
    new, unlabelled = _of_patient(images, known) == NONE, ~_of_patient(images, usable)
    # A film that nobody has labelled does not take its patient's labelled films out of training.
    listed = np.maximum(marked, dated.where(new & (usable | unlabelled), NONE))
    promised = _of_patient(images, listed)
    unspoken = new & unlabelled & (promised == NONE)

    counts = np.maximum(marked, dated)[usable].value_counts()
    drawn = _draw(images, settings, usable & images.read)
    # A user's own marks leave room for a reserve beside them. A published list is complete.
    allowed = drawn.isin(_lacking(counts)) | (unspoken & (not published))
    allowed &= new & (entry.role != "pretrain") & ((drawn != TEST) | (entry.test_from is None))
    chosen = promised.where(promised > TRAIN, drawn.where(allowed, known.clip(lower=TRAIN)))

    firm = (marked.groupby(images.person).transform("max") == TRAIN) & (not published)
    rank = _of_patient(images, chosen.mask(firm & (promised == TRAIN), TRAIN))
    # A table of train and test alone leaves nowhere else to find validation.
    needed = TEST in counts and not (rank[usable] == VALIDATION).any()
    record.carved = VALIDATION not in counts and (record.carved or needed)
    if record.carved:
        firm &= chosen != VALIDATION
        rank = _of_patient(images, chosen.mask(firm & (promised == TRAIN), TRAIN))

    # Moving these would add to the official list, and results would no longer compare with others'.
    overruled = ((marked >= TRAIN) & (marked < promised)) | (firm & (marked == TRAIN) & (rank > TRAIN))
    leave_out(images, overruled | ((dated == TRAIN) & (rank == TEST)), "its patient is in a held-out list")
    leave_out(images, (dated == TEST) & (rank < TEST), "from test_from on, but its patient has another part")
    keep_one_copy(images, preferred=2 * listed + record.pooled(images))

    images["part"] = np.array(PARTS)[rank]
    if entry.role == "train":
        _leave_undecided(images, unspoken, entry.test_from)
    images["split"] = images.part.where(images.labelled & (images.excluded == ""), "")


def withdraw(images: pd.DataFrame, which: pd.Series, reason: str | pd.Series) -> None:
    leave_out(images, which, reason)
    images["split"] = images.split.mask(which, "")


def _of_patient(images: pd.DataFrame, values: pd.Series) -> pd.Series:
    return values.groupby(images.group).transform("max")


def _lacking(counts: pd.Series) -> list[int]:
    """The parts that the hash has to supply, given how many labelled images are listed for each."""
    few = counts.get(VALIDATION, 0) < min(ENOUGH_TO_VALIDATE, max(1, ENOUGH_SHARE * counts.sum()))
    return [VALIDATION] * bool(few) + [TEST] * (TEST not in counts)


def _leave_undecided(images: pd.DataFrame, unspoken: pd.Series, test_from: date | None) -> None:
    """These get their part when a table tells their patient or date."""
    nameless = unspoken & ~images.identified & images.identified[images.labelled].any()
    undated = unspoken & (test_from is not None)
    leave_out(images, nameless, "no patient id, so it may be held out")
    leave_out(images, undated, "no study date, so it may be held out")
    images["part"] = images.part.mask(nameless | undated, "")


def _ranks(parts: pd.Series) -> pd.Series:
    return parts.map({part: rank for rank, part in enumerate(PARTS)}).fillna(NONE).astype(int)


def _draw(images: pd.DataFrame, settings: Split, read: pd.Series) -> pd.Series:
    """Each radiologist's image draws from the whole shares. Any other patient draws once, for the reserve."""
    lot = pd.Series(draws(images.draw_id, f"split {settings.seed}"), images.index)
    shares = settings.validation + settings.test
    reserve = RESERVE / images.group.nunique() ** 0.5 if settings.reserve is None else settings.reserve
    has_read = _of_patient(images, read)
    lot = lot.where(has_read, lot.groupby(images.group).transform("first"))
    scale = np.where(has_read, read, min(1, reserve / shares))
    test = lot < settings.test * scale
    validation = (settings.test <= lot) & (lot < settings.test + settings.validation * scale)
    return TEST * test + VALIDATION * validation


def _ranks_by_date(images: pd.DataFrame, marked: pd.Series, test_from: date | None) -> pd.Series:
    if not test_from:
        return pd.Series(NONE, images.index)
    ranks = (TEST * (images.study_date >= test_from.isoformat())).where(images.study_date != "", NONE)
    used = images.labelled & (images.excluded == "")
    clash = (ranks > NONE) & (marked > NONE) & ((ranks == TEST) != (marked == TEST))
    problems = {
        "has no date in its header. Give the table a date column": (ranks == NONE) & (marked == NONE),
        "is marked for another part than its date gives. Keep either the split column or test_from": clash,
    }
    for problem, wrong in problems.items():
        if (wrong & used).any():
            raise SiaugError(f"test_from is {test_from}, but {images.path[wrong & used].iloc[0]} {problem}.")
    return ranks
