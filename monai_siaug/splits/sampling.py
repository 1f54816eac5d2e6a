"""Seeded choices that depend on ids alone, so that they need no history."""

import hashlib

import numpy as np
import pandas as pd


def draws(ids: pd.Series, salt: str) -> np.ndarray:
    """A number in [0, 1) for each id, the same on every machine."""
    codes, distinct = pd.factorize(ids)
    hashes = b"".join(hashlib.sha256(f"{salt}\0{name}".encode()).digest()[:8] for name in distinct.tolist())
    return ((np.frombuffer(hashes, ">u8") >> 11) / 2**53)[codes]


def patient_draws(table: pd.DataFrame, salt: str) -> np.ndarray:
    """For each image, its patient's draw. It comes from a picture, since pseudonyms depend on the secret."""
    firsts = table.sort_values("digest").drop_duplicates("patient").set_index("patient").digest
    return draws(table.patient.map(firsts), salt)


def in_fraction(table: pd.DataFrame, targets: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Which rows a label fraction keeps: whole patients, and a superset of every smaller share.

    A patient's stratum is their rarest finding, and every stratum keeps at least one patient.
    """
    if table.empty:
        return np.zeros(0, bool)
    lots = patient_draws(table, f"fraction {seed}")
    findings = pd.DataFrame(targets == 1).groupby(lots).any()
    rarest_first = findings.to_numpy()[:, np.argsort(findings.sum().to_numpy(), kind="stable")]
    strata = np.column_stack([rarest_first, np.ones(len(findings), bool)]).argmax(axis=1)
    order = pd.Series(findings.index).groupby(strata)
    kept = order.rank(method="first") <= np.maximum(1, np.round(order.transform("size") * share))
    return np.isin(lots, findings.index[kept.to_numpy()])
