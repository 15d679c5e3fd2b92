import json

import pytest

from sim2real import Policy
from sim2real.cli.main import main
from tiny_policies import TWO_JOINTS


class Importer:
    """Runs the command in a scratch folder, and keeps what it printed."""

    def __init__(self, folder, capfd):
        self.out, self._folder, self._capfd = folder / "out.onnx", folder, capfd

    def contract(self, whole=True, **keys):
        path = self._folder / "contract.yaml"
        path.write_text(json.dumps((TWO_JOINTS if whole else {}) | keys))
        return f"--contract={path}"

    def run(self, *arguments):
        status = main(["import", "-o", str(self.out), *map(str, arguments)])
        self.printed, self.errors = self._capfd.readouterr()
        return status

    def policy(self, *arguments):
        assert self.run(*arguments) == 0, self.errors
        return Policy.load(self.out)

    def refusal(self, *arguments):
        assert self.run(*arguments) == 2
        assert not self.out.exists()
        return self.errors


@pytest.fixture
def importer(tmp_path, capfd):
    return Importer(tmp_path, capfd)
