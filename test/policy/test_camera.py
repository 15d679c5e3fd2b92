from pathlib import Path

import numpy as np
import pytest

from sim2real import Policy, Refusal, RobotState
from sim2real.policy.camera import Shrunk, as_seen, decode, normalize, shrink
from sim2real.policy.contract import Camera
from sim2real.robot.state import Image
from tiny_policies import contract, linear, model, policy

RED_BLUE = [[255, 0, 0], [0, 0, 255]]


@pytest.mark.parametrize(
    ("encoding", "row", "pixels"),
    [
        ("rgb8", [255, 0, 0, 0, 0, 255], RED_BLUE),
        ("bgr8", [0, 0, 255, 255, 0, 0], RED_BLUE),
        ("rgba8", [255, 0, 0, 9, 0, 0, 255, 9], RED_BLUE),
        ("bgra8", [0, 0, 255, 9, 255, 0, 0, 9], RED_BLUE),
        ("mono8", [7, 200], [[7, 7, 7], [200, 200, 200]]),
        ("yuv422", [128, 16, 128, 235], [[0, 0, 0], [255, 255, 255]]),
        ("yuv422_yuy2", [235, 128, 16, 128], [[255, 255, 255], [0, 0, 0]]),
    ],
)
@pytest.mark.parametrize("padding", [0, 3])
def test_each_encoding_reads_as_rgb(encoding, row, pixels, padding):
    data = bytes(row + [99] * padding) * 2
    assert decode(encoding, 2, 2, len(row) + padding, data).tolist() == [pixels] * 2


@pytest.mark.parametrize(("encoding", "order"), [("yuyv", [0, 1, 0, 2]), ("uyvy", [1, 0, 2, 0])])
def test_yuv_gives_back_the_colours_that_bt601_encoded(encoding, order):
    colours = np.random.default_rng(0).integers(0, 256, (500, 3))
    matrix = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]
    yuv = np.round(colours / 255 @ np.transpose(matrix) + (16, 128, 128)).astype(np.uint8)
    pixels = decode(encoding, 2, 500, 4, yuv[:, order].tobytes())
    assert np.abs(pixels - colours[:, None]).max() <= 2


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (("16UC1", 2, 2, 4, bytes(8)), "'16UC1'. Set its driver to one of: rgb8"),
        (("rgb8", 2, 2, 6, bytes(11)), "has 12 bytes, and this one has 11"),
        (("rgb8", 2, 2, 6, bytes(13)), "has 12 bytes, and this one has 13"),
        (("rgb8", 2, 2, 5, bytes(10)), "needs 6 bytes a row"),
        (("rgb8", 0, 0, 0, b""), "between 1 and 4096"),
        (("mono8", 10**6, 10**6, 10**6, b""), "between 1 and 4096"),
        (("yuyv", 3, 1, 6, bytes(6)), "even width"),
    ],
)
def test_a_malformed_frame_is_refused(fields, message):
    with pytest.raises(Refusal, match=message):
        decode(*fields)


@pytest.mark.parametrize("seed", range(20))
def test_resizing_is_the_mean_over_each_new_pixel(seed):
    random = np.random.default_rng(seed)
    width, height, new_width, new_height = map(int, random.integers(1, 14, 4))
    batch = random.integers(0, 256, (2, height, width, 3), np.uint8)
    fine = batch.repeat(new_height, axis=1).repeat(new_width, axis=2)
    exact = fine.reshape(2, new_height, height, new_width, width, 3).mean(axis=(2, 4))
    small = shrink(batch, Camera(size=(new_width, new_height), crop="none"))
    assert small.dtype == np.uint8 and np.abs(small - exact).max() <= 0.501


def test_a_crop_keeps_the_middle_or_the_window_given():
    wide = np.uint8([[10, 20, 40, 80]] * 2)[..., None].repeat(3, axis=2)
    assert shrink(wide, Camera(size=(2, 2)))[0, :, 0].tolist() == [20, 40]
    assert shrink(wide.swapaxes(0, 1), Camera(size=(2, 2)))[:, 0, 0].tolist() == [20, 40]
    assert shrink(wide[:, :3], Camera(size=(2, 2)))[0, :, 0].tolist() == [15, 30]
    assert shrink(wide, Camera(size=(1, 1), crop=[0.5, 0, 1, 1]))[0, 0, 0] == 60


def test_a_frame_that_was_shrunk_is_not_cropped_again():
    right = Camera(size=(2, 1), crop=[0.5, 0, 1, 1])
    assert as_seen(Image(0, np.uint8([RED_BLUE])), right).tolist() == [[RED_BLUE[1]] * 2]
    assert as_seen(Shrunk(0, np.uint8([RED_BLUE])), right).tolist() == [RED_BLUE]


@pytest.mark.parametrize(
    ("keys", "values"),
    [
        ({}, [1, 0.2, 0]),
        ({"channels": "bgr", "mean": [0.5, 0, 0], "std": 0.25}, [-2, 0.8, 4]),
        ({"channels": "mono"}, [0.299 + 0.2 * 0.587]),
    ],
)
def test_normalizing_follows_the_contract(keys, values):
    image = normalize(np.uint8([[[255, 51, 0]] * 2]), Camera(size=(2, 1), **keys))
    assert image.dtype == np.float32 and image.shape == (len(values), 1, 2)
    assert image[:, 0, 1] == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mean": [123.7, 116.3, 103.5]}, "Divide it by 255"),
        ({"std": 0}, "std must be"),
        ({"mean": [0.5, 0.5]}, "one mean for each rgb channel"),
        ({"crop": [80, 0, 560, 480]}, "shares of the frame"),
        ({"crop": [0.5, 0, 0.5, 1]}, "shares of the frame"),
        ({"size": [64, 10**6]}, "2048"),
        ({"size": [True, 64]}, "finite number"),
    ],
)
def test_an_unusable_camera_key_is_refused(keys, message):
    with pytest.raises(Refusal, match=message):
        contract(camera={"size": [4, 2]} | keys)


def seeing(inputs):
    """Its actions are the observation plus the image's mean red and mean green."""
    image = next(name for name in inputs if name != "obs")
    nodes = [
        ("GlobalAveragePool", [image], ["pooled"]),
        ("Flatten", ["pooled"], ["colour"]),
        ("Gemm", ["colour", "w", "obs"], ["actions"]),
    ]
    return model(nodes, inputs, {"actions": [1, 2]}, {"w": np.eye(3, 2)})


SHAPES = {"obs": [1, 2], "image": [1, 3, 2, 4]}


@pytest.mark.parametrize("inputs", [SHAPES, {"pixels": ["n", 3, "h", "w"], "obs": [1, 2]}])
def test_a_policy_acts_on_the_state_and_the_image(inputs):
    rules = contract(camera={"size": [4, 2], "mean": 0.2}, action={"scale": 1})
    looking = policy(seeing(inputs), rules)
    image = Image(0, np.full((48, 64, 3), (255, 102, 0), np.uint8))
    command = looking.act(RobotState(np.array([1.5, -1]), np.zeros(2), image=image))
    assert command.position == pytest.approx([0.5 + 1 + 0.8, -1 + 0.2])
    assert looking.pixels.shape == (2, 4, 3)
    with pytest.raises(Refusal, match="Give RobotState an image"):
        looking.act(RobotState(np.zeros(2), np.zeros(2)))
    with pytest.raises(Refusal, match="Give uint8 pixels"):
        looking.act(RobotState(np.zeros(2), np.zeros(2), image=Image(0, image.pixels / 255)))


@pytest.mark.parametrize(
    ("network", "keys", "message"),
    [
        (seeing(SHAPES), {}, "Add the key 'camera'"),
        (seeing(SHAPES), {"camera": {"size": [2, 4]}}, r"builds \(1, 3, 4, 2\)"),
        (linear(np.eye(2)), {"camera": {"size": [4, 2]}}, "takes no image"),
        (seeing(SHAPES), {"observation": ["image"]}, "under the contract's key 'camera'"),
    ],
)
def test_a_network_and_a_contract_must_agree_on_the_image(network, keys, message):
    with pytest.raises(Refusal, match=message):
        policy(network, contract(**keys))


def test_a_stored_policy_with_a_camera_still_runs():
    old = Policy.load(Path(__file__).parents[1] / "formats/policy_1_camera.onnx")  # `seeing`, bgr
    state = RobotState(np.array([1.5, -1]), np.zeros(2), image=Image(0, np.uint8([[[0, 0, 255]]])))
    assert old.act(state).position == pytest.approx([1.5 + 1 + 0.8, -1 - 0.2])
    assert old.contract.goal.default == (0.2, 0, 0)
