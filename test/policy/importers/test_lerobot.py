"""The checkpoint is made here, and its network is worked out again with torch's own layers."""

import json
import math

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

from demonstrated_dataset import START, dataset
from sim2real import Policy, RobotState
from sim2real.cli.main import main
from sim2real.robot.lerobot_units import Conversion
from sim2real.robot.state import Image

WIDTH, STEPS, STATE = 8, 5, "observation.state"
CAMERAS = "observation.images.wrist", "observation.images.front"
TOLD = ["--robot", "so101", "--fps", "30", "--units", "degrees"]
STATISTICS = {
    STATE: (torch.tensor([0.0, -50, 40, 60, -70, 30]), torch.full((6,), 20.0)),
    "action": (torch.tensor([5.0, -45, 45, 55, -75, 35]), torch.full((6,), 10.0)),
    **{key: (torch.full((3, 1, 1), 0.4), torch.full((3, 1, 1), 0.2)) for key in CAMERAS},
}


def part(**children):
    return nn.ModuleDict(children)


def convolution(wide, size, stride=1, narrow=4):
    return nn.Conv2d(narrow, wide, size, stride, size // 2, bias=False)


def network():
    torch.manual_seed(0)
    stages = {
        f"layer{n}": nn.ModuleList(
            [
                part(
                    conv1=convolution(4, 3, min(n, 2)),
                    bn1=nn.BatchNorm2d(4),
                    conv2=convolution(4, 3),
                    bn2=nn.BatchNorm2d(4),
                )
            ]
        )
        for n in range(1, 5)
    }
    for (block,) in list(stages.values())[1:]:
        block["downsample"] = nn.Sequential(convolution(4, 1, 2), nn.BatchNorm2d(4))
    net = part(
        backbone=part(conv1=convolution(4, 7, 2, 3), bn1=nn.BatchNorm2d(4), **stages),
        encoder=part(layers=nn.ModuleList([nn.TransformerEncoderLayer(WIDTH, 2, 12)])),
        decoder=nn.TransformerDecoder(
            nn.TransformerDecoderLayer(WIDTH, 2, 12), 1, nn.LayerNorm(WIDTH)
        ),
        encoder_latent_input_proj=nn.Linear(3, WIDTH),
        encoder_robot_state_input_proj=nn.Linear(6, WIDTH),
        encoder_img_feat_input_proj=nn.Conv2d(4, WIDTH, 1),
        encoder_1d_feature_pos_embed=nn.Embedding(2, WIDTH),
        decoder_pos_embed=nn.Embedding(STEPS, WIDTH),
        action_head=nn.Linear(WIDTH, 6),
        vae_encoder_cls_embed=nn.Embedding(1, WIDTH),
    )
    for name, values in net.state_dict().items():
        if values.dim() == 1:
            values.uniform_(*((0.3, 1) if name.endswith(("weight", "var")) else (-0.2, 0.2)))
    return net.eval().requires_grad_(False)


def worked(net, state, frames):
    """(STEPS, 6), in degrees."""
    scaled = {
        k: (v - STATISTICS[k][0]) / STATISTICS[k][1] for k, v in {STATE: state, **frames}.items()
    }
    tokens = [net.encoder_latent_input_proj.bias, net.encoder_robot_state_input_proj(scaled[STATE])]
    places, resnet = list(net.encoder_1d_feature_pos_embed.weight), net.backbone
    for key in CAMERAS:
        x = functional.max_pool2d(resnet.bn1(resnet.conv1(scaled[key][None])).relu(), 3, 2, 1)
        for (b,) in (resnet[f"layer{n}"] for n in range(1, 5)):
            x = (
                b.bn2(b.conv2(b.bn1(b.conv1(x)).relu()))
                + getattr(b, "downsample", nn.Identity())(x)
            ).relu()
        for row, column in np.ndindex(2, 3):
            tokens.append(net.encoder_img_feat_input_proj(x)[0, :, row, column])
            turns = [t / slower for t in ((row + 1) / 2, (column + 1) / 3) for slower in (1, 100)]
            places.append(
                torch.tensor([f(math.tau * t) for t in turns for f in (math.sin, math.cos)])
            )
    x, places, (e,), (d,) = (
        torch.stack(tokens),
        torch.stack(places),
        net.encoder.layers,
        net.decoder.layers,
    )
    x = e.norm1(x + e.self_attn(x + places, x + places, x)[0])
    x = e.norm2(x + e.linear2(e.linear1(x).relu()))
    asked = net.decoder_pos_embed.weight
    y = d.norm1(d.self_attn(asked, asked, 0 * asked)[0])
    y = d.norm2(y + d.multihead_attn(y + asked, x + places, x)[0])
    y = net.decoder.norm(d.norm3(y + d.linear2(d.linear1(y).relu())))
    return (net.action_head(y) * STATISTICS["action"][1] + STATISTICS["action"][0]).numpy()


def write(folder, older=False, step="device_processor", extra=None, **keys):
    folder.mkdir(parents=True)
    modes = dict.fromkeys(("VISUAL", "STATE", "ACTION"), "MEAN_STD")
    config = {
        "type": "act",
        "input_features": {STATE: {"type": "STATE", "shape": [6]}}
        | {key: {"type": "VISUAL", "shape": [3, 40, 70]} for key in CAMERAS},
        "output_features": {"action": {"type": "ACTION", "shape": [6]}},
        "normalization_mapping": modes,
        "n_obs_steps": 1,
        "chunk_size": STEPS,
        "n_action_steps": 4,
        "n_heads": 2,
        "pre_norm": False,
        "feedforward_activation": "relu",
        "replace_final_stride_with_dilation": 0,
    }
    (folder / "config.json").write_text(json.dumps(config | keys))
    weights = {f"model.{k}": v for k, v in network().state_dict().items() if v.dim()} | (
        extra or {}
    )
    kept = {
        (key, name): v.clone()
        for key, pair in STATISTICS.items()
        for name, v in zip(("mean", "std"), pair, strict=True)
    }
    for (key, name), values in kept.items() if older else ():
        whose = "unnormalize_outputs" if key == "action" else "normalize_inputs"
        weights[f"{whose}.buffer_{key.replace('.', '_')}.{name}"] = values
    save_file(weights, folder / "model.safetensors")
    for when, kind in () if older else (("pre", "normalizer"), ("post", "unnormalizer")):
        save_file({".".join(key): v for key, v in kept.items()}, folder / f"{when}.safetensors")
        own = {
            "registry_name": f"{kind}_processor",
            "config": {"norm_map": modes},
            "state_file": f"{when}.safetensors",
        }
        (folder / f"policy_{when}processor.json").write_text(
            json.dumps({"steps": [{"registry_name": step}, own]})
        )
    return folder


@pytest.mark.parametrize("older", [False, True])
def test_the_import_computes_what_the_weights_mean(so101, tmp_path, older):
    write(tmp_path / "checkpoints/000200/pretrained_model", older)
    write(tmp_path / "checkpoints/000100/pretrained_model", type="diffusion")
    assert main(["import", str(tmp_path), *TOLD, "-o", str(tmp_path / "act.onnx")]) == 0
    policy, degrees = Policy.load(tmp_path / "act.onnx"), Conversion.of(so101, "degrees")
    pixels = np.random.default_rng(0).integers(0, 256, (2, 40, 70, 3), np.uint8)
    state = torch.tensor([10.0, -20, 30, 80, -90, 15])
    frames = dict(zip(CAMERAS, torch.tensor(pixels).permute(0, 3, 1, 2) / 255, strict=True))
    images = {"wrist": Image(0, pixels[0]), "front": Image(0, pixels[1])}
    ours = policy.predict(RobotState(degrees.to_radians(state.numpy()), np.zeros(6), images=images))
    assert degrees.from_radians(ours) == pytest.approx(worked(network(), state, frames), abs=1e-4)
    contract = policy.contract
    assert (contract.period, contract.chunk.every, contract.task_name) == (
        1 / 30,
        4,
        "demonstrated",
    )


def test_its_dataset_is_found_and_gives_the_rate_units_and_start(so101, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LEROBOT_HOME", str(tmp_path))
    dataset(tmp_path / "mine", so101)
    folder, out = write(tmp_path / "pretrained_model"), tmp_path / "act.onnx"
    (folder / "train_config.json").write_text('{"dataset": {"repo_id": "mine", "root": null}}')
    assert main(["import", str(folder), "-o", str(out)]) == 0
    contract = Policy.load(out).contract
    assert contract.start_pose == pytest.approx(START, abs=1e-3) and contract.period == 1 / 30
    assert contract.action.scale[0] == pytest.approx(math.radians(1), rel=1e-3)
    (fix := tmp_path / "fix.yaml").write_text("cameras: {front: {channels: bgr}}")
    assert main(["import", str(out), "--contract", str(fix), "-o", str(tmp_path / "b.onnx")]) == 0
    cameras = Policy.load(tmp_path / "b.onnx").contract.cameras
    assert [camera.channels for camera in cameras.values()] == ["rgb", "bgr"]


@pytest.mark.parametrize(
    ("keys", "flags", "words"),
    [
        ({"type": "smolvla"}, TOLD, "the type 'smolvla', and of LeRobot's only ACT"),
        ({}, TOLD[:4], "Give --dataset FOLDER, or else --units"),
        ({}, [*TOLD[:5], "range"], "Add --calibration"),
        ({}, [*TOLD[:5], "radians"], "far beyond the stops"),
        ({"step": "delta_actions"}, TOLD, "the step delta_actions"),
        ({"extra": {"model.gate.weight": torch.ones(1)}}, TOLD, "such as gate.weight"),
        ({"extra": {"model.action_head.bias": torch.full((6,), math.nan)}}, TOLD, "not finite"),
        ({"chunk_size": 6}, TOLD, "pretrained_model"),
        ({"pre_norm": True}, TOLD, "lacks the weight encoder.norm"),
    ],
)
def test_what_cannot_be_told_or_run_is_refused(tmp_path, capfd, keys, flags, words):
    folder, out = write(tmp_path / "pretrained_model", **keys), tmp_path / "act.onnx"
    assert main(["import", str(folder), *flags, "-o", str(out)]) == 2
    assert words in capfd.readouterr().err and not out.exists()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("policy_postprocessor.json", "has no normalization"),
        ("model.safetensors", "no pickle is loaded"),
        ("config.json", "is no LeRobot checkpoint"),
    ],
)
def test_a_missing_file_is_named(tmp_path, capfd, name, words):
    (write(tmp_path / "pretrained_model") / name).unlink()
    assert main(["import", str(tmp_path), *TOLD, "-o", str(tmp_path / "act.onnx")]) == 2
    assert words in capfd.readouterr().err
