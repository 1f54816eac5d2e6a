import shutil
from pathlib import Path

import pytest

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.export.new_site import calibrate
from monai_siaug.params.evidence import Export
from monai_siaug.registry.history import open_history
from monai_siaug.registry.register import register
from monai_siaug.registry.subject import open_subject
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.storage.hashes import file_hash
from tests.conftest import ROOT
from tests.export.small_data import write_splits
from tests.registry.workspace import MODEL, PARAMS, PIPELINE, commit, export, git, release


def refused(cause):
    with pytest.raises(SiaugError, match=f"(?s){cause}.*dvc repro.*git commit"):
        register()
    assert not git("tag")


def test_it_refuses_until_the_commit_describes_the_model(images):
    refused("there is no models/classifier")
    export(noise=0)
    refused("nothing is committed")
    git("add", "params.yaml")
    git("commit", "-m", "Start")
    refused("cannot supply models/classifier")
    commit()

    old_metrics = paths.METRICS.read_bytes()
    export(noise=1)
    refused("on disk is not the one in the last commit")

    paths.METRICS.write_bytes(old_metrics)
    commit()
    refused("metrics.json describes another model")

    export(noise=1)
    paths.PARAMS.write_text(PARAMS + "finetune: {epochs: 3}\n")
    commit()
    refused("other `finetune` settings")

    export(noise=1)
    write_splits(images[:80], images[80:260], images[260:])
    commit()
    refused("data/splits are not those")

    export(noise=1)
    commit()
    Path("dvc.yaml").write_text(PIPELINE + "# edited\n")
    refused("dvc.yaml has changes")

    paths.PARAMS.write_text(paths.PARAMS.read_text().replace("0.7", "0.8"))  # the gate shapes no model
    commit()
    assert register("v2.0.0") == "v2.0.0"


def test_the_tag_holds_hashes_metrics_and_lineage_but_no_path(images):
    release(noise=0)
    with open_history() as history:
        record = history.resolve("v1.0.0").record
    assert record["commit"] == git("rev-parse", "HEAD").strip()
    assert record["files"] == {"models/model.onnx": file_hash(MODEL)}
    assert (record["validation_auroc"], record["test_auroc"]) == (0.9, 0.875)
    assert record["lineage"]["splits"]["train"] == file_hash(paths.SPLITS / "train.parquet")
    assert record["lineage"]["parameters"]["data"] == {"size": 32}
    assert "ward 7" not in str(record)

    with pytest.raises(SiaugError, match=r"registered already, as v1\.0\.0"):
        register()
    export(noise=1)
    commit()
    with pytest.raises(SiaugError, match="not a version"):
        register("1.2")
    with pytest.raises(SiaugError, match="already"):
        register("v1.0.0")


def test_a_calibrated_file_is_registered_gated_and_fetched_like_any_version(images, registry):
    shutil.copy(ROOT / ".gitignore", ".")
    release(noise=0)
    registry("promote", "v1.0.0", "prod")
    wishes = Export(target_sensitivity=0.9)
    calibrate(open_subject("classifier@prod"), load_cohort("validation"), wishes, Path("new.onnx"))
    with pytest.raises(SiaugError, match="did not make"):
        register(calibrated=MODEL)
    write_splits(images[:50], images[50:260], images[260:])
    commit()
    paths.PARAMS.write_text(PARAMS + "# not to be committed\n")
    assert "v1.1.0" in registry("register", "--model", "new.onnx")
    assert git("show", "--name-only", "--format=") == "calibrated.dvc\n"
    assert "pass  comparison: macro AUROC +0.000" in registry("promote", "v1.1.0", "prod")
    registry("get", "prod", "-o", "bundle")
    assert Path("bundle", paths.ONNX_IN_BUNDLE).read_bytes() == Path("new.onnx").read_bytes()
    assert open_subject("new.onnx").version == "v1.1.0"
