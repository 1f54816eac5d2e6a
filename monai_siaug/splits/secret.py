"""The workspace's secret, which keys every pseudonym so that trying all patient numbers reveals nobody."""

import hashlib
import hmac
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.presence import is_there

KEY = Path(".secret/key")
KEY_ID = Path("secret.id")  # goes into Git, so that a clone knows that it lacks the key
_PASSING_KEY = secrets.token_hex(32).encode()


@dataclass(frozen=True)
class Secret:
    key: bytes = field(repr=False)

    @classmethod
    def at_hand(cls) -> Self:
        """This workspace's secret, or else one that lasts as long as the process and matches no model."""
        return cls(KEY.read_bytes().strip() if is_there(KEY) else _PASSING_KEY)

    @classmethod
    def of_workspace(cls, used_before: str = "") -> Self:
        """Made on first use. `used_before` is the id that other files of the workspace name, if any."""
        expected = KEY_ID.read_text().strip() if is_there(KEY_ID) else used_before
        if not is_there(KEY) and not expected:
            KEY.parent.mkdir(mode=0o700, exist_ok=True)
            (KEY.parent / ".gitignore").write_text("*\n")
            with replacing(KEY) as scratch:
                scratch.write_text(secrets.token_hex(32) + "\n")
        secret = cls.at_hand()
        if expected not in ("", secret.id):
            raise SiaugError(
                f"{KEY} is {'not the secret that keyed this workspace' if is_there(KEY) else 'missing'}. "
                "Neither Git nor the DVC remote holds it, so copy it from your backup. If it is lost for "
                f"good, make {KEY_ID} an empty file to go on with new pseudonyms. Earlier models "
                "can then no longer be checked against your patients."
            )
        if not (expected and is_there(KEY_ID)):
            with replacing(KEY_ID) as scratch:
                scratch.write_text(secret.id + "\n")
        return secret

    @property
    def id(self) -> str:
        """Tells secrets apart, and is safe to publish."""
        return self._keyed("the id of this key")

    def pseudonyms(self, names: pd.Series) -> pd.Series:
        """An empty name stays empty."""
        codes, distinct = pd.factorize(names)
        keyed = np.array([name and self._keyed(name) for name in distinct.tolist()], object)
        return pd.Series(keyed[codes], names.index, dtype=str)

    def of_ids(self, ids: pd.Series) -> pd.Series:
        """Keys the plain hash that release 0.1.0 stored, so that its splits can be keyed afterwards."""
        codes, distinct = pd.factorize(ids)
        plain = [name and hashlib.sha256(f"{name}\0{0}".encode()).hexdigest()[:16] for name in distinct]
        return self.pseudonyms(pd.Series(np.array(plain, object)[codes], ids.index, dtype=str))

    def _keyed(self, name: str) -> str:
        return hmac.digest(self.key, os.fsencode(name), "sha256")[:8].hex()
