"""A ledger of made-up results, for readers that need many and no X-rays."""

import sqlite3
from contextlib import closing, contextmanager

from monai_siaug.deployed.ledger import Ledger, ledger_path


@contextmanager
def new_ledger(scores):
    with closing(sqlite3.connect(ledger_path(scores))) as db, db:
        ledger = Ledger(db)
        ledger.create_tables()
        yield ledger
