"""Time and memory of `siaug labels` on large and awkward tables: python benchmarks/label_tables.py"""

import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
from process import measure

FINDINGS = [
    "Atelectasis",
    "Cardiomegaly",
    "Consolidation",
    "Edema",
    "Effusion",
    "Mass",
    "Nodule",
    "Pneumothorax",
]


def write_tables(folder: Path) -> None:
    random = np.random.default_rng(0)

    def marks(count: int, readers: int = 1) -> pd.DataFrame:
        table = pd.DataFrame(random.integers(0, 2, (count * readers, len(FINDINGS))), columns=FINDINGS)
        image = table.index // readers
        return table.assign(file=[f"{n}.dcm" for n in image], mrn=image // 3, reader=table.index % readers)

    marks(400_000).to_csv(folder / "400000-images.csv", index=False)
    marks(50_000, readers=3).to_csv(folder / "50000-images-3-readers.csv", index=False)
    marks(20_000).to_excel(folder / "20000-images.xlsx", index=False)
    book = openpyxl.Workbook()
    book.active.append(["file", "Mass"])
    book.active.append(["a.dcm", 1])
    book.active["XFD1048576"] = "x"
    book.save(folder / "stray-cell.xlsx")
    padding = "".join(f",Column{n}" for n in range(16_000))
    (folder / "16000-columns.csv").write_text(f"file,Mass{padding}\na.dcm,1\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_tables(Path(scratch))
        for table in sorted(Path(scratch).iterdir()):
            cost = measure(["siaug", "labels", table.name], table.parent)
            print(f"{table.name:30} {cost['seconds']:5.1f} s {cost['peak GB']:5.2f} GB")
