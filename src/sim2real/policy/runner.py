"""A policy: one ONNX file that says how to run it."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from sim2real import resources
from sim2real.errors import Refusal, suggest
from sim2real.files import MEGABYTE, read_bytes
from sim2real.policy.camera import as_seen, normalize
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.network import Network, open_session
from sim2real.policy.observation import Observer
from sim2real.robot.state import Array, JointCommand, Pixels, RobotState

MAX_BYTES = 256 * MEGABYTE


class Policy:
    """Turns states and goals into joint commands. Call `act` once each `period`."""

    def __init__(self, model: bytes, source: str, contract: Contract | None = None):
        """Run a serialized ONNX model by its embedded contract, or by the one given."""
        self.model, self.source = model, source
        self.sha256 = hashlib.sha256(model).hexdigest()
        session = open_session(model, source)
        metadata = session.get_modelmeta().custom_metadata_map
        self.contract = contract or embedded_contract(metadata, source)
        try:
            self._observer = Observer(self.contract)
        except Refusal as refusal:
            raise Refusal(f"{source}: {refusal}") from None
        self._network = Network(session, source, self._observer.further_sizes, self.contract.state)
        self._check_sizes()
        self._by_velocity = self.contract.by_velocity
        self._zeros = np.zeros(len(self.contract.joints))
        limit = self.contract.torque_limit
        self._limit = self._zeros + np.inf if limit is None else limit
        self.observation = np.zeros(self._observer.size, np.float32)
        """The network's input at the last step."""
        self.output = self.unclipped = self._zeros
        """Its (joints,) output at the last step, and the target that this means with no clip."""
        self.pixels: Pixels | None = None
        """What it saw at the last step: the frame, cropped and resized, if it has a camera."""

    @staticmethod
    def load(path: str | Path) -> "Policy":
        """Read an ONNX file, or a shipped policy by name."""
        found = resources.locate(path, "models", ".onnx", "policy")
        return Policy(read_bytes(found, "policy", MAX_BYTES), str(found))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, such as one for another process, starts from a reset, with the same task."""
        return Policy, (self.model, self.source, self.contract), self.task

    def __setstate__(self, task: str) -> None:
        self.select(task)

    @property
    def joint_names(self) -> list[str]:
        return list(self.contract.joints)

    @property
    def default_pose(self) -> Array:
        return self.contract.default_pose.copy()

    @property
    def period(self) -> float:
        return self.contract.period

    @property
    def tasks(self) -> tuple[str, ...]:
        """What `select` can choose from. It is empty for a policy that does one thing."""
        return self.contract.goal.tasks

    @property
    def task(self) -> str | None:
        """The selected task, which is the first until `select` is called."""
        return self.tasks[self._observer.task[0]] if self.tasks else None

    def select(self, task: str) -> None:
        """Do this task from the next step on. A reset keeps the selection."""
        if task not in self.tasks:
            fix = suggest(task[:60], self.tasks) if self.tasks else "It has no tasks to select."
            raise Refusal(f"{self.source} has no task {task!r:.60}. {fix}")
        self._observer.task[0] = self.tasks.index(task)

    def reset(self) -> None:
        """Forget history, the last action, the gait's phase and any recurrent state."""
        self._observer.reset()
        self._network.reset()

    def act(self, state: RobotState, goal: npt.ArrayLike | None = None) -> JointCommand:
        """One step, by default to the contract's own goal. It has not passed the safety monitor."""
        if goal is None:
            goal = self.contract.goal.default or (0.0, 0.0, 0.0)
        image = None
        if camera := self.contract.camera:
            if state.image is None:
                raise Refusal("This policy looks through a camera. Give RobotState an image.")
            self.pixels = as_seen(state.image, camera)
            image = normalize(self.pixels, camera)[None]
        joints, velocity = len(self._zeros), state.linear_velocity
        batch = RobotState(
            _row(state.joint_positions, joints, "joint_positions"),
            _row(state.joint_velocities, joints, "joint_velocities"),
            _row(state.orientation, 4, "orientation"),
            _row(state.angular_velocity, 3, "angular_velocity"),
            None if velocity is None else _row(velocity, 3, "linear_velocity"),
            height_scan=self._scan(state),
        )
        observation = self._observer.observe(batch, _row(goal, 3, "goal"))
        self.observation = observation[0]
        output = self._network(observation, image).astype(np.float64)
        # A clip would turn an infinity into a legal action, and leaves NaN as it is.
        action = np.where(np.isfinite(output), output, np.nan)
        self.output = self._observer.by_joint(output)[0]
        self.unclipped = self._observer.unclipped(self._observer.by_joint(action))[0]
        target = self._observer.targets(action)[0]
        rest = np.array([self._zeros, self._zeros, self.contract.kp, self.contract.kd, self._limit])
        if self.contract.action.velocity_joints:
            rest[0] = np.where(self._by_velocity, target, 0.0)
            target = np.where(self._by_velocity, batch.joint_positions[0], target)
        return JointCommand(target, *rest)

    def _scan(self, state: RobotState) -> Array | None:
        if not (grid := self.contract.height_scan) or state.height_scan is None:
            return None
        scan = _row(state.height_scan, grid.size, "height_scan")
        if not (known := np.isfinite(scan)).any():
            raise Refusal("height_scan has no height at all. Stop the robot until it has.")
        return np.where(known, scan, np.nan)

    def _check_sizes(self) -> None:
        observer, network = self._observer, self._network
        if network.input_size is not None and network.input_size != len(observer.layout):
            raise observer.wrong_size(self.source, network.input_size)
        image = self._blank_image()
        try:
            actions = network(np.zeros((1, observer.size), np.float32), image).size
        except Exception as error:  # ONNX Runtime's errors share no base class.
            seen = "" if image is None else f" and an image of shape {image.shape}"
            raise Refusal(
                f"{self.source} does not run on one observation of {observer.size} values "
                f"({observer.describe()}){seen}. Export it for a batch of one."
            ) from error
        network.reset()
        if actions != len(self.contract.driven):
            raise Refusal(
                f"{self.source} gives {actions} actions, but its contract names "
                f"{len(self.contract.driven)} joints. List one joint for each action, under "
                "action.joints if the others only hold their pose."
            )

    def _blank_image(self) -> npt.NDArray[np.float32] | None:
        """Refuses a network and a contract that disagree about the image."""
        camera, taken = self.contract.camera, self._network.image_shape
        if taken is None:
            if camera:
                raise Refusal(
                    f"The contract of {self.source} has a camera, but the network takes no image. "
                    "Remove the key 'camera', or export it with a second input named 'image'."
                )
            return None
        if camera is None:
            raise Refusal(
                f"{self.source} takes an image of shape {taken}, but its contract has no camera. "
                "Add the key 'camera', with the size, crop, mean and std that it was trained with."
            )
        built = (1, *camera.shape)
        if len(taken) not in (0, 4) or any(
            size not in (None, own) for size, own in zip(taken, built, strict=False)
        ):
            raise Refusal(
                f"{self.source} takes an image of shape {taken}, but its contract builds {built}: "
                "batch, channels, height, width. Correct camera.size, which is [width, height], "
                "or camera.channels, or export it with the channels first."
            )
        return np.zeros(built, np.float32)


def embedded_contract(metadata: Mapping[str, str], source: str) -> Contract:
    """The contract in an ONNX model's metadata."""
    if METADATA_KEY not in metadata:
        raise Refusal(
            f"{source} has no contract, so its joints, gains and inputs are unknown. "
            "Add one with: sim2real import MODEL --contract CONTRACT.yaml -o OUT.onnx"
        )
    try:
        data = json.loads(metadata[METADATA_KEY])
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise Refusal(f"The contract in {source} is corrupt. Export or import the policy again.")
    return Contract.parse(data, f"The contract in {source}")


def _row(values: npt.ArrayLike, size: int, name: str) -> Array:
    array = np.asarray(values, dtype=np.float64)
    if array.shape != (size,):
        raise Refusal(f"{name} has shape {array.shape}. This policy needs {size} values.")
    return array[None]
