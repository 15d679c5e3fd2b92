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


class Plain(torch.nn.Module):
    """Its state is no buffer, and does not start at zero."""

    def __init__(self):
        super().__init__()
        self.last = torch.tensor([[1.0, -2.0]])

    def forward(self, x):
        self.last = 0.5 * self.last + x
        return self.last


class Stack(torch.nn.Module):
    """Shifts its own history along, piece by piece."""

    def __init__(self):
        super().__init__()
        self.past, self.head = torch.zeros(1, 6), mlp(6)

    def forward(self, x):
        self.past[:, :4] = self.past[:, 2:].clone()
        self.past[:, 4:] = x
        return self.head(self.past)


class Valued(torch.nn.Module):
    def forward(self, x, gain: float = 3.0):
        return x.sum(1), gain * x


class Sampling(torch.nn.Module):
    def forward(self, x):
        latent = x + 0.3 * torch.randn_like(x)
        return torch.normal(2 * latent, torch.ones_like(x))


class Guessing(torch.nn.Module):
    def forward(self, x):
        return x + torch.rand_like(x)


class Counting(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.steps = 0

    def forward(self, x):
        self.steps += 1
        return x * self.steps


class Remembering(torch.nn.Module):
    def forward(self, obs, history):
        return obs + history[:, 0, :]


def mlp(inputs=2):
    return torch.nn.Sequential(torch.nn.Linear(inputs, 8), torch.nn.ELU(), torch.nn.Linear(8, 2))


def save(module, folder):
    torch.jit.script(module).save(folder / "policy.pt")
    return folder / "policy.pt"


@pytest.mark.parametrize(
    "make", [mlp, Lstm, Gru, Plain, Stack, lambda: torch.nn.Sequential(mlp(), Lstm())]
)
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


@pytest.mark.parametrize(("make", "gain"), [(Sampling, 2), (Valued, 3)])
def test_the_action_is_the_mean_and_the_output_of_its_size(importer, tmp_path, make, gain):
    rules = importer.contract(default_pose=0, action={"scale": 1})
    policy = importer.policy(save(make(), tmp_path), rules, "--trust")
    assert ("takes the mean" in importer.printed) == (make is Sampling)
    assert policy.act(RobotState([1, -2], [0, 0])).position.tolist() == [gain, -2 * gain]


@pytest.mark.parametrize(
    ("make", "message"),
    [(Guessing, "draws at random"), (Counting, "keeps 'steps'"), (Remembering, "input 'history'")],
)
def test_what_cannot_be_followed_is_named(importer, tmp_path, make, message):
    assert message in importer.refusal(save(make(), tmp_path), importer.contract(), "--trust")


def test_a_second_argument_takes_its_history_as_rows(importer, tmp_path):
    inputs = {"history": {"history": {"length": 3, "order": "oldest_first"}}}
    rules = importer.contract(default_pose=0, action={"scale": 1}, inputs=inputs)
    policy = importer.policy(save(Remembering(), tmp_path), rules, "--trust")
    targets = [policy.act(RobotState([q, 0], [0, 0])).position[0] for q in (1, 10, 100, 1000)]
    assert targets == [1, 10, 101, 1010]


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
