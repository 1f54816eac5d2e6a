import io
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from monai_siaug.params.labels import Labels
from monai_siaug.phantoms.anatomy import Build, draw_chest
from monai_siaug.splits import copies
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.splits.copies import find_copies
from monai_siaug.splits.likeness import thumbnails
from monai_siaug.splits.loose_files import cohort_from_files
from monai_siaug.splits.seen import Seen
from tests.ingest.workspace import run_stages, write_table


def film(patient, visit=0):
    build = Build.random(np.random.default_rng(patient), female=patient % 2 == 0)
    picture = draw_chest(build, [], 96, np.random.default_rng([patient, visit]))
    return Image.fromarray(np.rint(255 * picture.clip(0, 1)).astype(np.uint8))


def recompressed(image):
    image.save(stream := io.BytesIO(), "JPEG", quality=50)
    return Image.open(stream)


CHANGES = [
    recompressed,
    lambda image: image.resize((150, 131), Image.Resampling.BICUBIC),
    lambda image: image.point(lambda level: 255 * (level / 255) ** 0.6),
    lambda image: ImageOps.autocontrast(image, cutoff=10),
    lambda image: recompressed(ImageOps.equalize(image).resize((80, 80))),
]


def small(images):
    return thumbnails(
        np.stack([image.convert("L").resize((64, 64), Image.Resampling.BOX) for image in images])
    )


def test_changed_pictures_are_copies_and_follow_up_films_are_not(monkeypatch):
    films = [film(patient, visit) for visit in range(2) for patient in range(50)]
    thumbs = small([*films, *(CHANGES[n % 5](image) for n, image in enumerate(films[:50]))])
    expected = [*range(100), *range(50)]
    assert find_copies(thumbs).tolist() == expected
    monkeypatch.setattr(copies, "CELL_SIZE", 15)  # as in a large archive
    assert find_copies(thumbs).tolist() == expected


def test_blank_pictures_are_copies_of_nothing():
    thumbs = np.concatenate([small([film(0)]), np.full((2, 32, 32), [[[0]], [[200]]], np.uint8)])
    assert find_copies(thumbs).tolist() == [0, 1, 2]


def test_no_copy_of_a_held_out_picture_is_trained_on(workspace, tmp_path):
    for folder in ("images", "archive", "export"):
        Path(folder).mkdir()
    rows = [[f"{n}.png", f"H{n}", n % 2, ["test", "validation", "train"][n // 5]] for n in range(15)]
    for n in range(15):
        film(n).save(f"images/{n}.png")
        CHANGES[n % 5](film(n)).save(f"archive/{n}.png")
    film(0, visit=1).save("archive/follow-up.png")
    CHANGES[4](film(1)).save("images/renamed.png")
    write_table("labels.csv", "file,patient_id,Edema,split", [*rows, ["renamed.png", "X", 1, "train"]])
    own = {"role": "train", "images": "images", "labels": "labels.csv"}
    manifest = run_stages({"own": own, "archive": {"role": "pretrain", "images": "archive"}}, size=64)
    assert set(manifest.index[manifest.pool == 1]) == {"follow-up.png", *(f"{n}.png" for n in range(10, 15))}
    assert manifest.loc["renamed.png", ["split", "copy_of"]].tolist() == ["", "own/1.png"]
    assert [len(load_cohort(part)) for part in ("train", "validation", "test", "pool")] == [5, 5, 5, 6]

    for n in (0, 12):
        recompressed(film(n)).save(f"export/film-{n}.png")
    write_table("export.csv", "file,Edema", [["film-0", 0], ["film-12", 1]])
    export, _ = cohort_from_files(Path("export"), Path("export.csv"), 48, Labels(), tmp_path)
    overlap = Seen.of(load_cohort("train").table).among(export.table)
    assert export.table.path[overlap.by_picture].tolist() == ["film-12.png"]


def test_real_copies_are_found_among_their_patients_other_films(real_data):
    pairs = pd.read_csv(real_data / "copies/copies.csv")
    patients = set(pairs.copy_of.str[:8])
    films = [file for file in sorted((real_data / "nih-128/images").iterdir()) if file.name[:8] in patients]
    names = [file.name for file in films]
    found = find_copies(small(map(Image.open, [*films, *(real_data / "copies/images" / pairs.file)])))
    assert (found[len(films) :] == found[[names.index(name) for name in pairs.copy_of]]).mean() >= 0.98
    assert len(set(found[: len(films)])) == len(films)
