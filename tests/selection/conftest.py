from tests.report.conftest import split_workspace, workspace  # noqa: F401
