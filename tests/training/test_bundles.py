from pathlib import Path

import pytest
from monai.bundle import ConfigWorkflow, run, verify_net_in_out

from tests.conftest import ROOT

pytestmark = [pytest.mark.usefixtures("workspace"), pytest.mark.filterwarnings("ignore:parsing config_file")]
BUNDLES = ["pretrain", "probe", "finetune"]


def files(bundle):
    return [f"bundles/{bundle}/configs/train.yaml", str(ROOT / "params.yaml")]


@pytest.mark.parametrize("bundle", BUNDLES)
def test_a_bundle_passes_monais_checks(bundle):
    job = ConfigWorkflow(files(bundle), start="random")
    job.initialize()
    assert job.check_properties() == []
    verify_net_in_out("network_def", f"bundles/{bundle}/configs/metadata.json", files(bundle))
    assert all(Path("bundles", bundle, name).is_file() for name in ("LICENSE", "docs/README.md"))


def test_the_bundles_run_alone_one_after_another():
    for bundle in BUNDLES:
        # As text, which is how MONAI reads 1e-4 and false from a command line.
        run(
            config_file=files(bundle),
            **{f"{bundle}::epochs": 1, "finetune::learning_rate": "1e-4", "runtime::compile": "false"},
        )
    assert Path("models/candidates/finetune-simsiam/model.pt").is_file()


def test_a_misspelt_override_is_an_error():
    with pytest.raises(RuntimeError) as raised:
        run(config_file=files("pretrain"), **{"pretrain::epocs": 1})
    assert "did you mean epochs" in str(raised.getrepr(style="no"))
