"""The data stages of the real dvc.yaml, from release 0.1.0 through the upgrade to an erasure."""

import pandas as pd

from monai_siaug import paths
from monai_siaug.xray import read_picture
from tests.ingest.workspace import hospital, write_table
from tests.release.released import shell, unpack_release


def holders(folder, *traces):
    files = filter(lambda file: file.is_file(), folder.rglob("*"))
    return [file for file in files if any(trace in file.read_bytes() for trace in traces)]


def digests(site):
    return pd.read_parquet(site / paths.STORE / "index.parquet").set_index("location").digest.to_dict()


def test_no_copy_outlives_a_deleted_file_and_dvc_repairs_the_store(workspace, tmp_path):
    rows, site, film = hospital(), workspace / "site", workspace / "images/17-1.dcm"
    start = "siaug init site --images images --labels labels.csv --preset cpu; cd site; dvc repro split"
    shell(start, workspace, unpack_release(tmp_path / "release"))
    traces = read_picture(film, 128)[0].tobytes(), film.name.encode()
    assert holders(site / ".dvc", *traces)
    kept = {location: digest for location, digest in digests(site).items() if traces[1] not in location}

    film.unlink()
    write_table("labels.csv", "file,Edema", [row for row in rows if row[0] != film.name])
    shell("siaug upgrade; dvc repro split", site)
    assert digests(site) == kept and not holders(site, *traces)
    # No index (told by a column's name), contact sheet or manifest is cached, old or new.
    assert not holders(site / ".dvc/cache", b"accession_number", b"\x89PNG", b"3-1.dcm")

    shard = site / paths.STORE / "pixels-00000.u8"
    shard.write_bytes(shard.read_bytes()[: 30 * 128**2].ljust(shard.stat().st_size, b"\0"))
    assert "were damaged" in shell("dvc repro ingest", site).stdout
    assert digests(site) == kept
