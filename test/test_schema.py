import re

import pytest

from sim2real import schema
from sim2real.errors import Refusal


class Inner(schema.Section):
    rate: float = 1.0


class Keys(schema.Section):
    format: int = 1
    gain: schema.PerJoint = 0
    spread: schema.PerJointRange = 0
    inner: Inner | None = None


def read(text):
    data = schema.parse_yaml(text, "my.yaml")
    schema.require_format(data, 1, "my.yaml")
    return schema.validate(Keys, data, "my.yaml", ["left_hip", "left_knee", "right_knee"])


@pytest.mark.parametrize(
    ("text", "gains"),
    [
        ("gain: 1e-3", [0.001] * 3),
        ("gain: '2'\nformat: '1'", [2, 2, 2]),
        ("gain: 010", [10, 10, 10]),
        ("gain:\N{NO-BREAK SPACE}2", [2, 2, 2]),
        ("gain: [1, 2, 3]", [1, 2, 3]),
        ("gain: {right_knee: 3, '*_knee': 2, '*': 1}", [1, 2, 3]),
        ("gain: {left_hip: 1, '********************': 2}", [1, 2, 2]),
        ("gain: {'left*': 1, '*knee': 2}", [1, 2, 2]),
    ],
)
def test_each_way_to_write_a_value_for_every_joint(text, gains):
    assert read(text).gain.tolist() == gains


@pytest.mark.parametrize(
    ("value", "ranges"),
    [
        ("2", [[2, 2]] * 3),
        ("[1, 2]", [[1, 2]] * 3),
        ("{'*': [1, 2], left_knee: 5}", [[1, 2], [5, 5], [1, 2]]),
        ("[[1, 2], [3, 4], [5, 6]]", [[1, 2], [3, 4], [5, 6]]),
    ],
)
def test_each_way_to_write_a_range_for_every_joint(value, ranges):
    assert read(f"spread: {value}").spread.tolist() == ranges


def test_what_was_read_cannot_be_changed():
    keys = read("gain: 1")
    with pytest.raises(ValueError, match="read-only"):
        keys.gain[0] = 2
    with pytest.raises(ValueError, match="frozen"):
        keys.format = 2


BOMB = "a0: &a0 [0]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no 'key: value' lines"),
        ("gain: 1\ngain: 2", "line 2: found duplicate key"),
        ("inner:\n\trate: 1", "spaces, not tabs"),
        ("```yaml\ngain: 1\n```", "Remove the ``` lines"),
        ("gain: {*_knee: 1}", "Put a pattern in quotes"),
        ("gain:\n  * : 1", "Put a pattern in quotes"),
        ("gain: !!python/name:os.getcwd", "could not determine a constructor"),
        ("gain: " + "[" * 600, "Correct the YAML"),
        (BOMB, "Remove nested aliases"),
        ("gain: &a [*a]", "Remove nested aliases"),
        ("format: '2'\nnovelty: 1", "Upgrade sim2real"),
        ("inner: {rat: 1}", "unknown key 'inner.rat'. Did you mean 'rate'?"),
        ("inner: {rate: 1,5}", "Write decimals with a point"),
        ("inner: {rate: true}", "rate should be a number, not true"),
        ("inner: {rate: .inf}", "finite"),
        ("inner: 3", "expected keys under it"),
        ("gain:", "'gain' has no value"),
        ("gain: true", "finite number"),
        ("gain: 1e999", "finite number"),
        ("gain: [1, 2]", "2 values for 3 joints"),
        ("gain: {left_hipp: 1}", "Did you mean 'left_hip'?"),
        ("gain: {'*_knee': 1}", "no value for left_hip"),
        ("spread: [1, 2, 3]", "expected [low, high]"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_yaml_is_refused_in_one_line_with_the_cause(text, cause):
    with pytest.raises(Refusal, match=rf"^my\.yaml.*{re.escape(cause)}.*$"):
        read(text)
