import numpy as np
import pytest

from sim2real import RobotState

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


class Lstm(torch.nn.Module):
    """Writes its state into buffers, as Isaac Lab's and legged_gym's exports do."""

    def __init__(self):
        super().__init__()
        self.rnn, self.head = torch.nn.LSTM(2, 4), torch.nn.Linear(4, 2)
        self.register_buffer("hidden", torch.zeros(1, 1, 4))
        self.register_buffer("cell", torch.zeros(1, 1, 4))

    def forward(self, x):
        y, (hidden, cell) = self.rnn(x.unsqueeze(0), (self.hidden, self.cell))
        self.hidden[:] = hidden
        self.cell[:] = cell
        return self.head(y.squeeze(0))


class Gru(torch.nn.Module):
    """Replaces its buffer."""

    def __init__(self):
        super().__init__()
        self.rnn, self.head = torch.nn.GRU(2, 4), torch.nn.Linear(4, 2)
        self.register_buffer("hidden", torch.zeros(1, 1, 4))

    def forward(self, x):
        y, hidden = self.rnn(x.unsqueeze(0), self.hidden)
        self.hidden = hidden
        return self.head(y.squeeze(0))


class Sampling(torch.nn.Module):
    def forward(self, x):
        return x + torch.randn_like(x)


def mlp(inputs=2):
    return torch.nn.Sequential(torch.nn.Linear(inputs, 8), torch.nn.ELU(), torch.nn.Linear(8, 2))


def save(module, folder):
    torch.jit.script(module).save(folder / "policy.pt")
    return folder / "policy.pt"


@pytest.mark.parametrize("make", [mlp, Lstm, Gru, lambda: torch.nn.Sequential(mlp(), Lstm())])
def test_the_import_follows_the_module_step_by_step(importer, tmp_path, make):
    torch.manual_seed(0)
    module = make()
    rules = importer.contract(default_pose=0, action={"scale": 1})
    policy = importer.policy(save(module, tmp_path), rules, "--trust")
    for q in np.random.default_rng(1).normal(size=(10, 2)):
        with torch.no_grad():
            expected = module(torch.tensor(q[None], dtype=torch.float32))[0].numpy()
        assert policy.act(RobotState(q, q), (0, 0, 0)).position == pytest.approx(expected, abs=1e-5)


def test_a_wrong_size_is_refused_with_both_sizes(importer, tmp_path):
    refusal = importer.refusal(save(mlp(5), tmp_path), importer.contract(), "--trust")
    assert "takes 5 inputs, but its contract builds 2: joint_offset 2 = 2" in refusal


def test_an_import_that_differs_from_the_original_is_not_written(importer, tmp_path):
    model = save(Sampling(), tmp_path)
    assert "differ from" in importer.refusal(model, importer.contract(), "--trust")


class Talking(torch.nn.Module):
    def forward(self, observation):
        print("the code has run")
        return observation


@pytest.mark.parametrize("name", ["policy.pt", "policy.onnx"])
def test_without_a_terminal_the_code_runs_only_with_trust(importer, tmp_path, name):
    model = save(Talking(), tmp_path).rename(tmp_path / name)
    assert "add --trust" in importer.refusal(model, importer.contract())
    assert "has run" not in importer.printed + importer.errors
    importer.run(model, importer.contract(), "--trust")
    assert "has run" in importer.printed + importer.errors


def test_a_checkpoint_is_refused_unopened(importer, tmp_path):
    torch.save(mlp().state_dict(), tmp_path / "model_1000.pt")
    refusal = importer.refusal(tmp_path / "model_1000.pt", importer.contract())
    assert "training checkpoint" in refusal and "is code" not in refusal
