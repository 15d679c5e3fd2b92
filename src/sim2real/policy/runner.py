"""A policy: one ONNX file that says how to run it."""

import hashlib
import json
from collections import deque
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
from sim2real.policy.network import Floats, Network, open_session
from sim2real.policy.observation import Observer
from sim2real.robot.flight.track import Ahead
from sim2real.robot.state import Array, JointCommand, Pixels, RobotState

MAX_BYTES = 512 * MEGABYTE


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
        further, contract = self._observer.further_sizes, self.contract
        self._network = Network(session, source, further, contract.state, contract.cameras)
        self._check_sizes()
        self._by_velocity = self.contract.by_velocity
        self._zeros = np.zeros(len(self.contract.joints))
        limit = self.contract.torque_limit
        self._limit = self._zeros + np.inf if limit is None else limit
        self.observation = np.zeros(self._observer.size, np.float32)
        """The network's input at the last step."""
        self.output = self.unclipped = self._zeros
        """Its (joints,) output at the last step, and the target that this means with no clip."""
        self.frames: dict[str, Pixels] = {}
        """What it last saw, by camera: each frame, cropped and resized."""
        self._measured = self._zeros
        self._planned: deque[Array] = deque()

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
    def pixels(self) -> Pixels | None:
        """What its first camera last saw."""
        return next(iter(self.frames.values()), None)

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
        """Forget history, the last action, the gait's phase, any recurrent state and chunk."""
        self._observer.reset()
        self._network.reset()
        self._planned.clear()

    def act(self, state: RobotState, goal: npt.ArrayLike | None = None) -> JointCommand:
        """One step, by default to the contract's own goal. It has not passed the safety monitor.

        With chunks, the network runs in the call that finds the last one played.
        """
        frames = {} if self._planned else self.look(state)
        observation = self.observe(state, goal)
        if not self._planned:
            chunk = self.contract.chunk
            self._planned.extend(self.infer(observation, frames)[: chunk.played if chunk else 1])
        return self.command(self._planned.popleft())

    def predict(self, state: RobotState, goal: npt.ArrayLike | None = None) -> Array:
        """The (steps, joints) targets of a whole chunk, from a reset."""
        self.reset()
        frames = self.look(state)
        chunk = self.infer(self.observe(state, goal), frames)
        return np.array([self.command(output).position for output in chunk])

    def look(self, state: RobotState) -> dict[str, Pixels]:
        """Each camera's frame at the contract's size."""
        frames = {}
        for name, camera in self.contract.all_cameras.items():
            if (image := state.frame(name)) is None:
                wanted = f"images={{'{name}': Image(...)}}" if name else "an image"
                raise Refusal(f"This policy looks through a camera. Give RobotState {wanted}.")
            frames[name] = as_seen(image, camera)
        self.frames = frames
        return frames

    def observe(self, state: RobotState, goal: npt.ArrayLike | None = None) -> Floats:
        """Begin a step, which `command` ends. Returns the network's (1, size) input."""
        if goal is None:
            goal = self.contract.goal.default or (0.0, 0.0, 0.0)
        joints, velocity, track = len(self._zeros), state.linear_velocity, state.track
        batch = RobotState(
            _row(state.joint_positions, joints, "joint_positions"),
            _row(state.joint_velocities, joints, "joint_velocities"),
            _row(state.orientation, 4, "orientation"),
            _row(state.angular_velocity, 3, "angular_velocity"),
            None if velocity is None else _row(velocity, 3, "linear_velocity"),
            height_scan=self._scan(state),
            depth_rays=self._rays(state),
            position=None if state.position is None else _row(state.position, 3, "position"),
            track=track and Ahead(track.gates[None], track.poles[None], track.fence),
            wrench=None if state.wrench is None else _row(state.wrench, 6, "wrench"),
        )
        observation = self._observer.observe(batch, _row(goal, 3, "goal"))
        self.observation, self._measured = observation[0], batch.joint_positions[0]
        return observation

    def infer(self, observation: Floats, frames: Mapping[str, Pixels]) -> Array:
        """The network's (steps, actions) output. Without chunks it has one step."""
        cameras = self.contract.all_cameras
        images = {name: normalize(pixels, cameras[name])[None] for name, pixels in frames.items()}
        output = self._network(observation, images).astype(np.float64)
        return output.reshape(-1, len(self.contract.action.joints or self.contract.joints))

    def command(self, output: Array) -> JointCommand:
        """What one step's (actions,) output asks for."""
        output = output[None]
        # A clip would turn an infinity into a legal action, and leaves NaN as it is.
        action = np.where(np.isfinite(output), output, np.nan)
        self.output = self._observer.by_joint(output)[0]
        self.unclipped = self._observer.unclipped(self._observer.by_joint(action))[0]
        target = self._observer.targets(action)[0]
        rest = np.array([self._zeros, self._zeros, self.contract.kp, self.contract.kd, self._limit])
        if self.contract.action.effort_joints:
            pushes = np.isin(self.contract.joints, self.contract.action.effort_joints)
            rest[1], target = (
                np.where(pushes, target, 0.0),
                np.where(pushes, self._measured, target),
            )
        if self.contract.action.velocity_joints:
            rest[0] = np.where(self._by_velocity, target, 0.0)
            target = np.where(self._by_velocity, self._measured, target)
        return JointCommand(target, *rest)

    def _scan(self, state: RobotState) -> Array | None:
        if not (grid := self.contract.height_scan) or state.height_scan is None:
            return None
        scan = _row(state.height_scan, grid.size, "height_scan")
        if not (known := np.isfinite(scan)).any():
            raise Refusal("height_scan has no height at all. Stop the robot until it has.")
        return np.where(known, scan, np.nan)

    def _rays(self, state: RobotState) -> Array | None:
        if not (rays := self.contract.depth_rays):
            return None
        if state.depth_rays is None:
            raise Refusal("This policy navigates by depth. Give RobotState its depth_rays.")
        return _row(state.depth_rays, rays.count, "depth_rays")

    def _check_sizes(self) -> None:
        observer, network = self._observer, self._network
        if network.input_size is not None and network.input_size != len(observer.layout):
            raise observer.wrong_size(self.source, network.input_size)
        images, chunk = self._blank_images(), self.contract.chunk
        # A network that gives chunks may take seconds, and every node that loads it would wait.
        actions = network.output_size if chunk else None
        try:
            actions = actions or network(np.zeros((1, observer.size), np.float32), images).size
        except Exception as error:  # ONNX Runtime's errors share no base class.
            seen = "".join(f" and an image of shape {image.shape}" for image in images.values())
            raise Refusal(
                f"{self.source} does not run on one observation of {observer.size} values "
                f"({observer.describe()}){seen}. Export it for a batch of one."
            ) from error
        network.reset()
        joints = len(self.contract.driven)
        if chunk and (network.recurrent or actions != chunk.length * joints):
            raise Refusal(
                f"{self.source} gives {actions} actions, and its contract takes {chunk.length} "
                f"steps of {joints}, from a network without recurrent state. Correct chunk.length."
            )
        if not chunk and actions != joints:
            raise Refusal(
                f"{self.source} gives {actions} actions, but its contract names {joints} joints. "
                "List one joint for each action, under action.joints if the others only hold "
                "their pose. If they are those of several steps, add the key 'chunk'."
            )

    def _blank_images(self) -> dict[str, Floats]:
        """Refuses a network and a contract that disagree about the images."""
        cameras, shapes = self.contract.all_cameras, self._network.image_shapes
        if "" in cameras and "" not in shapes:
            raise Refusal(
                f"The contract of {self.source} has a camera, but the network takes no image. "
                "Remove the key 'camera', or export it with a second input named 'image'."
            )
        for name, taken in shapes.items():
            if name not in cameras:
                raise Refusal(
                    f"{self.source} takes an image of shape {taken}, but its contract has no "
                    "camera for it. Add the key 'camera', or an entry of 'cameras', with the size, "
                    "crop, mean and std that it was trained with."
                )
            built, key = (1, *cameras[name].shape), f"cameras.{name}" if name else "camera"
            if len(taken) not in (0, 4) or any(
                size not in (None, own) for size, own in zip(taken, built, strict=False)
            ):
                raise Refusal(
                    f"{self.source} takes an image of shape {taken}, but its contract builds "
                    f"{built}: batch, channels, height, width. Correct {key}.size, which is "
                    f"[width, height], or {key}.channels, or export it with the channels first."
                )
        return {name: np.zeros((1, *camera.shape), np.float32) for name, camera in cameras.items()}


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
