"""The folder of a fine-tuning, which holds the result from its first half minute on."""

import tempfile
from pathlib import Path

import onnx
from onnx import helper

from sim2real.adapt.finetune.comparison import Comparison
from sim2real.files import write_atomically
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.runner import Policy
from sim2real.sim.twin import Twin


class Output:
    def __init__(self, folder: Path, twin: Twin | None = None):
        self._folder, self._twin, self._claimed = folder, twin, False

    @property
    def policy(self) -> Path:
        return self._folder / "policy.onnx"

    @property
    def twin(self) -> Path:
        return self._folder / "twin.yaml"

    def write(self, policy: Policy, comparison: Comparison | None = None) -> None:
        """Into a new folder within, if something else filled this one before the first write."""
        if not self._claimed and (self.policy.exists() or self.twin.exists()):
            self._folder = Path(tempfile.mkdtemp(prefix="finetuned-", dir=self._folder))
        write_atomically(self.policy, with_comparison(policy, comparison))
        if self._twin and not self._claimed:
            write_atomically(self.twin, self._twin.text)
        self._claimed = True


def with_comparison(policy: Policy, comparison: Comparison | None) -> bytes:
    """A fine-tuned policy's file, which then says whether it was recommended."""
    data, model = policy.contract.to_data(), onnx.load_from_string(policy.model)
    data["provenance"]["finetune"] |= comparison.to_data() if comparison else {"recommended": False}
    helper.set_model_props(model, {METADATA_KEY: Contract.parse(data, policy.source).to_json()})
    return bytes(model.SerializeToString())
