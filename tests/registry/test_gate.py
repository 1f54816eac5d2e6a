import re
import shutil

from monai_siaug import paths
from monai_siaug.params import load_params
from monai_siaug.registry.gate import run_gate
from monai_siaug.registry.history import open_history
from monai_siaug.registry.subject import open_subject
from monai_siaug.report.exposure import Exposure
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.splits.seen import Seen
from tests.export.small_data import write_splits
from tests.registry.workspace import PARAMS, release


def gate():
    """The newest version's checks against the first."""
    with open_history() as history:
        first, *_, last = history.versions.values()
        return {check.name: check for check in run_gate(history, last, [first], load_params())}


def failures():
    return {name: check.finding for name, check in gate().items() if not check.passed}


def test_each_fault_fails_its_own_check(images):
    release(noise=0.1)
    release(noise=0.11, labels=["NODULE", "effusion"], validation_auroc=0.69, parity_error=0.01)
    assert set(failures()) == {"score", "parity"}

    release(noise=0, labels=["Nodule"])
    assert failures()["labels"] == "would lose Effusion"

    release(noise=0, thresholds={"Effusion": None, "Nodule": 0.5})
    assert failures() == {"labels": "would lose the verdict on Effusion (no threshold)"}

    release(noise=0, size=64)
    assert "reads 64 px and this workspace stores 32 px" in failures()["comparison"]


def test_a_fall_that_the_data_cannot_rule_out_fails_and_says_so(images):
    release(noise=[[0.2], [0]])
    release(noise=[[0], [0.45]])
    write_splits(images[:60], images[60:130], images[260:])
    assert re.search(r"-0.\d+ to \+0.\d+\).*The data are too few", failures()["comparison"])


def test_one_finding_may_not_collapse_behind_a_good_mean(images):
    paths.PARAMS.write_text(PARAMS.replace("min_auroc: 0.7", "margin: 0.5"))
    release(noise=0)
    release(noise=[[0], [1]])
    assert list(failures()) == ["findings"] and failures()["findings"].startswith("AUROC of Nodule -0.")


def test_a_model_s_own_record_outranks_its_version_s_splits(images):
    release(noise=0.2)
    frozen_encoder = Seen.of(
        load_cohort("train").table, load_cohort("validation").table.query("patient < 'patient-4'")
    )
    release(noise=0, seen=Exposure(frozen_encoder, complete=True).packed())
    assert "on 60 validation patients that neither trained on;" in gate()["comparison"].finding


def test_patients_that_either_version_saw_are_left_out(images):
    write_splits(images[:60], images[100:260], images[260:], pool=images[:81])
    release(noise=0.2)
    # Patients 30 to 40 were pretrained on, the last through one image. All now have other ids.
    renamed = images.assign(patient="new " + images.patient)
    write_splits(renamed[:20], renamed[20:260], renamed[260:])
    release(noise=0)
    assert "on 89 validation patients" in gate()["comparison"].finding

    write_splits(renamed[:20], renamed[20:100], renamed[260:])
    assert re.search("with v1.0.0. No label has 10 positive.*too few", failures()["comparison"])

    write_splits(renamed[:20], renamed[20:60], renamed[260:])
    assert "on every validation patient" in failures()["comparison"]

    shutil.rmtree(paths.STORE)
    assert "cannot be compared" in failures()["comparison"]


def test_a_model_without_a_record_falls_back_on_its_registered_splits(images):
    release(noise=0, format=1)
    write_splits(images[260:], images[60:260], images[:60])  # its training patients are now the test set
    known = open_subject("classifier@v1.0.0").exposure.among(load_cohort("test").table)
    assert known.rows.all() and not known.doubt
