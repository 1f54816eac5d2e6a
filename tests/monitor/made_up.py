"""A site's score ledger, from a made-up model whose probabilities are exactly calibrated."""

from contextlib import contextmanager
from datetime import date, timedelta

import numpy as np
import pandas as pd
from scipy.special import expit

from monai_siaug.deployed.ledger import Result
from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.stats.drift import drift_reference
from tests.deployed.ledgers import new_ledger

MODEL = "sha256:0123456789ab"
FIRST_MONDAY = date(2019, 1, 7)
THRESHOLD = 0.25


class Site:
    def __init__(self, labels=("Mass", "Pleural Effusion"), carries_reference=True):
        self.labels, self.rng, self.count = list(labels), np.random.default_rng(0), 0
        table = pd.DataFrame({"patient": "", "view": ["AP", "PA"] * 1000, "sex": "", "age": None})
        reference = drift_reference(self.labels, *self._outputs(2000), np.zeros(2000), table)
        thresholds = dict.fromkeys(labels, THRESHOLD)
        self.info = ModelInfo(
            self.labels, 32, thresholds, 1, drift_reference=reference if carries_reference else {}
        )

    def _outputs(self, count):
        probabilities = expit(self.rng.normal(-1, 1.5, (count, len(self.labels))))
        return probabilities.astype("<f4"), self.rng.normal(size=(count, 16))

    @contextmanager
    def recording(self, scores):
        with new_ledger(scores) as self.ledger:
            self.ledger.add_model(MODEL, self.info.to_json())
            yield self

    def week(self, week, count=200, brighter=0.0, per_study=1, **fields):
        """Adds the results, and gives each one's names and probabilities."""
        (probabilities, drift), day = self._outputs(count), str(FIRST_MONDAY + timedelta(weeks=week))
        drift[:, 0] += brighter
        names = []
        for row, vector in zip(probabilities, drift.astype("<f2"), strict=True):
            file, accession = f"{self.count}.dcm", f"A{self.count // per_study:07d}"
            result = Result(
                "ok",
                MODEL,
                image=file,
                path=f"/archive/{day}/{file}",
                scored_at=f"{day}T23:00:00Z",
                probabilities=row.tobytes(),
                verdicts="".join("01"[each >= THRESHOLD] for each in row.tolist()),
                drift=vector.tobytes(),
                sop_instance_uid=f"1.2.826.0.1.3680043.8.498.{self.count:038d}",
                study_instance_uid=f"1.2.826.0.1.3680043.8.499.{self.count // per_study:038d}",
                study_date=day,
                accession=self.ledger.pseudonym(accession),
                patient=self.ledger.pseudonym(accession),
                view=("AP", "PA")[self.count % 2],
            )
            self.ledger.save(result._replace(**fields))
            names.append((file, accession))
            self.count += 1
        return pd.DataFrame(names, columns=["file", "accession_number"]).assign(
            **dict(zip(self.labels, probabilities.T, strict=True))
        )
