import numpy as np
import pytest
import torch
from onnx.helper import make_node as node

from sim2real import Policy
from sim2real.adapt.finetune.actors import Progressive, Retrained
from sim2real.adapt.finetune.parent import Parent
from sim2real.errors import Refusal
from sim2real.learn.export import export
from sim2real.learn.learner import Learner
from sim2real.policy.network import Network
from sim2real.tasks.velocity.recipe import VelocityRecipe

RANDOM = np.random.default_rng(1)
CONSTANTS = {
    "square": RANDOM.normal(0, 0.3, (24, 24)).astype(np.float32),
    "last": RANDOM.normal(0, 0.3, (24, 12)).astype(np.float32),
    "row": RANDOM.uniform(0.5, 1, 24).astype(np.float32),
    "half": np.float32(0.5),
    "order": RANDOM.permutation(24),
    "flat": np.array([1, 24]),
    "folded": np.array([1, 4, 6]),
    "sizes": np.array([5, 19]),
}
SWAPPED = node("Concat", ["q", "p"], ["g"], axis=1)
MIDDLES = {  # from h to g, with the opset
    **{
        name: (18, [node(name, ["h"], ["g"])])
        for name in ("Elu", "LeakyRelu", "Mish", "Relu", "Selu", "Softplus", "Softsign", "Tanh")
    },
    "Gelu": (20, [node("Gelu", ["h"], ["g"])]),
    "clip by attributes": (9, [node("Clip", ["h"], ["g"], min=-0.1, max=0.2)]),
    "clip from above": (13, [node("Clip", ["h", "", "half"], ["g"])]),
    "layer norm": (17, [node("LayerNormalization", ["h", "row", "row"], ["g"])]),
    "scaled gemm": (13, [node("Gemm", ["h", "square", "row"], ["g"], alpha=0.5, beta=2.0)]),
    "even split": (11, [node("Split", ["h"], ["p", "q"], axis=1), SWAPPED]),
    "uneven split": (13, [node("Split", ["h", "sizes"], ["p", "q"], axis=-1), SWAPPED]),
    "gather": (13, [node("Gather", ["h", "order"], ["g"], axis=1)]),
    "computed constant": (13, [node("Sqrt", ["row"], ["r"]), node("Div", ["h", "r"], ["g"])]),
    "a batch of one, reshaped": (
        13,
        [
            node("Reshape", ["h", "folded"], ["f"]),
            node("Transpose", ["f"], ["t"], perm=[0, 2, 1]),
            node("Reshape", ["t", "flat"], ["g"]),
        ],
    ),
}


def around(middle):
    return [node("MatMul", ["x", "square"], ["h"]), *middle, node("MatMul", ["g", "last"], ["y"])]


def answers(model, inputs):
    network = Network(model, "model")
    return np.concatenate([network(row[None]) for row in inputs])


@pytest.mark.parametrize("name", MIDDLES)
def test_a_network_read_and_written_again_acts_as_it_did(make_policy, name):
    opset, middle = MIDDLES[name]
    policy = make_policy(around(middle), CONSTANTS, opset)
    inputs = RANDOM.normal(0, 1, (5, 24)).astype(np.float32)
    written = export(Retrained(Parent(policy)), policy.contract, inputs, tolerance=1e-4)
    assert answers(written, inputs) == pytest.approx(answers(policy.model, inputs), abs=1e-4)
    again = Parent(Policy(written, "written"))(torch.from_numpy(inputs))
    assert again.numpy() == pytest.approx(answers(policy.model, inputs), abs=1e-4)


def test_the_shipped_policys_layers_learn_and_nothing_else_does(walker):
    child = Retrained(Parent(walker))
    child({"actor": torch.ones(2, len(walker.observation))}).sum().backward()
    widths = walker.contract.provenance["task"]["network"]["actor"]
    learning = [w for w in child.parameters() if w.grad is not None and w.dim() == 2]
    assert [len(weight) for weight in learning] == [*widths, 12]


@pytest.mark.parametrize("method", ["sac", "student", "adaptation"])
def test_a_policy_of_any_training_method_can_be_a_parent(method):
    changes = {"method": method, "ppo": {"robots": 2}, "sac": {"memory": 1000}}
    policy = Policy(Learner(VelocityRecipe.load("go2_walk", changes=changes), 0).export(), method)
    inputs = RANDOM.normal(0, 1, (5, len(policy.observation))).astype(np.float32)
    written = export(Progressive(Parent(policy), torch.from_numpy(inputs)), policy.contract, inputs)
    assert answers(written, inputs) == pytest.approx(answers(policy.model, inputs), abs=1e-5)


def test_an_unknown_operator_is_refused_by_name(make_policy):
    policy = make_policy(around([node("Softmax", ["h"], ["g"])]), CONSTANTS)
    with pytest.raises(Refusal, match=r"theirs\.onnx uses the operator Softmax"):
        Parent(policy)


def test_a_network_that_mixes_the_rows_of_a_batch_is_refused(make_policy):
    policy = make_policy(around([node("ReduceMean", ["h"], ["g"], axes=[0])]), CONSTANTS)
    with pytest.raises(Refusal, match="does not act on a batch"):
        Parent(policy)


def test_a_recurrent_policy_is_refused(make_policy):
    nodes = [node("MatMul", ["x", "last"], ["y"]), node("Add", ["y", "h_in"], ["h_out"])]
    with pytest.raises(Refusal, match="is recurrent"):
        Parent(make_policy(nodes, CONSTANTS, extra=["h"]))
