from monai_siaug.cli.main import main
from tests.registry import workspace
from tests.registry.conftest import images  # noqa: F401 (a fixture)
from tests.registry.workspace import git
from tests.serving.ward import write_png


def test_rows_name_the_version_and_a_remote_that_is_down_has_its_own_exit_code(ward, images):  # noqa: F811
    workspace.release(0.1)
    assert not main(["registry", "promote", "v1.0.0", "prod"])
    server = ward.root / "server.git"
    git("clone", "--mirror", ".", server)
    git("remote", "add", "origin", server)
    ward.model = "classifier@prod"
    assert ward.score() == 0
    server.rename(ward.root / "unplugged")
    write_png(ward.inbox / "new.png", seed=9)
    assert ward.score() == 4
    assert "cannot be reached" in ward.said
    assert [(row["status"], row["model_version"]) for row in ward.rows().values()] == [("ok", "v1.0.0")] * 4
