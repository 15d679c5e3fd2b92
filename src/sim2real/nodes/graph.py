"""The one description of the node graph. `ros2 launch` and `sim2real run` both start it."""

import json
import math
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sim2real.errors import Refusal, require, suggest
from sim2real.evaluate.passes import require_pass
from sim2real.evaluate.pilot import Route
from sim2real.evaluate.task import Launch, task_of
from sim2real.files import require_unused
from sim2real.hardware.driver import DRIVERS, Setup
from sim2real.nodes import network
from sim2real.nodes.navigator.setup import take_navigator
from sim2real.nodes.options import HARDWARE, SIMULATORS, Options
from sim2real.nodes.policy.loading import load_policies
from sim2real.nodes.rviz.setup import find_rviz
from sim2real.nodes.settings import (
    DRIVER,
    EVERY_NODE,
    Settings,
    load_settings,
    settings_of,
)
from sim2real.policy.contract import ONE_ATTEMPT_KINDS
from sim2real.policy.exploration import require_bounded
from sim2real.policy.gamepad import Gamepad
from sim2real.policy.height_map import radius_for
from sim2real.policy.plausible import require_plausible
from sim2real.policy.runner import Policy
from sim2real.resources import locate, share
from sim2real.robot.profile import Profile
from sim2real.runtime import excitation
from sim2real.runtime.sequence import require_recovery
from sim2real.runtime.switching import begin_with_task, grid_of, require_switchable
from sim2real.runtime.wiring import allowances, require_brakable, require_time_to_sit, shared_limits
from sim2real.safety.limits import Limits
from sim2real.sim.engine import find_engine
from sim2real.sim.terrain import FLAT, Terrain
from sim2real.sim.twin import Twin
from sim2real.sim.worlds.loading import load_world

GRACE = 30.0  # s, beside the time that the robot is given to sit


@dataclass(frozen=True)
class NodePlan:
    name: str  # of the node, and of its package under sim2real.nodes
    parameters: dict[str, Any]
    ends_graph: bool = False  # whether the rest shuts down when this one exits

    def arguments(self) -> list[str]:
        """What follows the Python interpreter on its command line."""
        words = ["-m", f"sim2real.nodes.{self.name}", "--ros-args"]
        for key, value in self.parameters.items():
            if value != []:  # ROS cannot tell the type of an empty list.
                words += ["-p", f"{key}:={_yaml(value)}"]
        return words


@dataclass(frozen=True)
class Graph:
    nodes: tuple[NodePlan, ...]
    namespace: str
    environment: dict[str, str]
    notice: str
    grace: float = GRACE  # s for the ordered shutdown, after which what is left is killed
    patient: bool = False  # A second Ctrl-C would drop a biped that waits for its rope.

    def command(self, node: NodePlan) -> list[str]:
        return [sys.executable, *node.arguments(), "-r", f"__ns:={self.namespace}"]


def plan(options: Options, result: Path | None = None) -> Graph:
    """Check everything that can be checked before a process starts, and lay out the nodes.

    The autopilot writes the outcome to `result`, as JSON.
    """
    simulated = _check_backend(options)
    if not options.network:
        network.require_confinable()
    namespace = network.absolute(options.namespace)
    usual = (
        options.driver.robot
        if options.driver and options.driver.flies and not options.policy
        else ""
    )
    robot = locate(
        options.robot or usual or robot_of(options.policy), "config/robots", ".yaml", "robot"
    )
    profile = Profile.load(robot)
    require_time_to_sit(profile)
    options, navigator = take_navigator(options, profile, simulated)
    if options.fallen and not simulated:
        raise Refusal("fallen is for a simulator. Leave it out, or give it to the emulator.")
    settings = load_settings(Path(options.params).expanduser() if options.params else None, profile)
    if profile.rotors:
        _check_flight(options, profile, settings, namespace)
    if profile.compliance:
        _check_contact(options)
    if driver := options.driver:
        given = settings[DRIVER] | options.of_driver()
        setup = Setup(profile, given, namespace, bool(options.recovery), options.excite)
        settings[DRIVER] = given | dict(driver.plan(setup))
    policies: list[Policy] = []
    recovery = None
    if options.excite:
        _check_excitation(options, profile)
    else:
        policies, recovery = _checked_policies(options, profile)
    policy, sources = policies[0] if policies else None, [each.source for each in policies]
    if simulated and policy and not options.world:
        options = replace(
            options, world=next(filter(None, (task_of(p).usual_world for p in policies)), "")
        )
    scene = _scene(options, profile, scored := navigator or policy, simulated)
    for other in policies[1:]:
        elsewhere = simulated and other.contract.workplace != policies[0].contract.workplace
        if elsewhere or _scene(options, profile, navigator or other, simulated) != scene:
            raise Refusal(
                f"{sources[0]} and {other.source} need different scenes, and a simulator sets up "
                "one. Try them apart, or together on the emulator."
            )
    if not simulated and not options.unchecked:
        for each in filter(None, (*policies, recovery, navigator)):
            require_pass(each, profile)
    record = Path(options.record).expanduser().absolute()
    if options.record:
        require_unused(record, "folder for the bag")

    shared = settings[EVERY_NODE]
    shared["gamepad"] = options.gamepad or shared["gamepad"]
    Gamepad.load(shared["gamepad"])
    cameras = list(policy.contract.all_cameras) if policy else []
    if cameras or profile.camera:
        _check_images(settings, namespace, cameras or [""])
    limits = (shared_limits(profile, policies) if policy else Limits.of(profile)).tightened(
        torque=shared["torque_limit"], speed=shared["speed_limit"], goal=shared["goal_limit"]
    )
    limits.at_power(options.power)
    world = load_world(options.world, options.start)
    world.require_room(profile)
    shared |= {
        "robot": str(robot),
        "power": options.power,
        "torque_limit": limits.torque.tolist(),
        "goal_limit": limits.goal.tolist(),
        "simulated": simulated,
        "terrain": str(Terrain.parse(options.terrain)),
        "depth": options.depth or options.navigate,
        "world": world.name,
        "world_start": options.start,
        "launcher": os.getpid(),
    }

    def node(name: str, ends_graph: bool = False, **own: Any) -> NodePlan:
        return NodePlan(name, settings_of(settings, name) | own, ends_graph)

    arm = not (options.manual or options.fallen) if simulated else options.arm
    if policy is None:
        periods, commander = [excitation.period_for(profile)], node("excitation", True)
    else:
        periods = [each.period for each in policies]
        commander = node(
            "policy",
            policy=sources,
            task=options.task,
            exploration=options.exploration,
            recovery=recovery.source if recovery else "",
        )
    allowed = allowances(profile, policies, options.power)
    named = [name for name in cameras if name]
    on_rope = profile.lifecycle == "gantry"
    # Whoever lowers a real biped has their hands on it, and must say when it may start.
    in_hands = on_rope and policy and not simulated and options.of_driver().get("interface") != "lo"
    pilot = {"arm": arm, "start": arm and not in_hands, "course": options.course}
    pilot["result"] = str(result or "")
    if scored:
        pilot |= {"task_name": scored.contract.task_name, "goal_kind": scored.contract.goal.kind}
        pilot |= {"policy": scored.source, "cameras": named}
        # One attempt would be over before anyone has opened the view's address.
        shown = simulated and arm and options.view and not options.course
        pilot["awaits_viewer"] = shown and scored.contract.goal.kind in ONE_ATTEMPT_KINDS
    nodes = [
        node("state_estimator"),
        commander,
        node(
            "safety_monitor",
            policy_period=periods,
            policy_torque_limit=[value for own in allowed for value in own.torque.tolist()],
            can_recover=bool(recovery),
            excites=options.excite,
            needs_images=bool(cameras),
            cameras=named,
        ),
    ]
    if cameras:
        nodes.append(node("camera_input", policy=sources[0]))
    if grid := grid_of(policies):
        _check_maps(settings, namespace)
        nodes.append(node("scan_input", radius=radius_for(grid)))
    if shared["depth"]:
        for each in policies:
            require_brakable(each, profile)
        _check_depth(settings, namespace)
        rays = navigator.contract.depth_rays if navigator else None
        nodes.append(node("depth_input", field_of_view=rays.field_of_view if rays else 0.0))
    if options.navigate:
        nodes.append(node("navigator", policy=navigator.source if navigator else ""))
    if options.record:
        nodes.append(node("recorder", folder=str(record), policy=sources or ""))
    motors = "sim_bridge" if simulated else DRIVER
    nodes.append(node("autopilot", True, peers=[motors, *(peer.name for peer in nodes)], **pilot))
    own: dict[str, Any] = {"backend": options.backend, "peers": [peer.name for peer in nodes]}
    if options.twin:
        if not simulated:
            raise Refusal("A twin is for a simulator. Leave it out, or give it to the emulator.")
        Twin.load(options.twin, profile)
        own["twin"] = _absolute(options.twin)
    if simulated:
        own |= {**scene, "gui": options.gui, "fallen": options.fallen}
        own |= {"policy": sources[0]} if policy else {}
        own |= {"map_radius": radius_for(grid)} if grid else {}
        own |= {"hanging": True} if options.excite else {}
    backend = node(motors, True, **own)
    nodes.append(node("tf_publisher"))  # No node waits for it, or for those below.
    if options.rviz:
        find_rviz()
        nodes.append(node("rviz"))
    if options.view:
        require("viser", "view", "The view")
        nodes.append(node("view", steer=options.steer))
    elif options.steer:
        raise Refusal("steer is for the view. Give view too, or leave steer out.")
    environment = {network.OPT_IN: str(int(options.network)), "OPENBLAS_NUM_THREADS": "1"}
    environment["PYTHONSAFEPATH"] = "1"  # Or a numpy.py beside a downloaded policy would run.
    notice = network.describe_network(options.network)
    grace = GRACE + profile.sit_timeout
    return Graph((backend, *nodes), namespace, environment, notice, grace, on_rope)


def robot_of(policy: str) -> str:
    """The shipped robot that a policy is for, and otherwise the default one."""
    if policy:
        name = Policy.load(policy).contract.robot
        if name in (path.stem for path in (share() / "config/robots").glob("*.yaml")):
            return name
    return Options.robot


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _checked_policies(options: Options, profile: Profile) -> tuple[list[Policy], Policy | None]:
    """Those that do the work, and the one that gets up."""
    policies = load_policies((options.policy, *options.other_policies), profile)
    require_switchable(policies, profile)
    recovery = Policy.load(options.recovery) if options.recovery else None
    for each in filter(None, (*policies, recovery)):
        require_plausible(each.contract, profile, each.source)
    if recovery:
        require_recovery(recovery, policies[0], profile)
    if options.task:
        begin_with_task(policies, options.task)
    require_bounded(options.exploration)
    return policies, recovery


def _scene(
    options: Options, profile: Profile, policy: Policy | None, simulated: bool
) -> Mapping[str, Any]:
    """The simulator's settings for the policy's task, which may refuse the run."""
    terrain, scene = Terrain.parse(options.terrain), {}
    if profile.fixed_base and (options.fallen or terrain != FLAT):
        raise Refusal(f"'{profile.name}' has a fixed base. Leave out terrain and fallen.")
    if policy:
        task, engine = task_of(policy), options.backend if simulated else ""
        scene = dict(task.plan(Launch(policy, profile, engine, options.look, options.episode)))
        if options.course:
            kind = policy.contract.goal.kind
            world = load_world(options.world, options.start)
            task.pilot(
                Route(options.course, kind, profile, terrain, simulated, policy.source, world)
            )
    for name in ("look", "episode"):
        if name not in scene and getattr(options, name) != getattr(Options, name):
            raise Refusal(
                "look and episode are for an arm's task in a simulator. "
                "Leave them out, or give them to the emulator."
            )
    return scene


def _check_images(settings: Settings, namespace: str, cameras: list[str]) -> None:
    from sim2real.nodes import topics
    from sim2real.nodes.camera import image_topics

    key = "image_topics" if any(cameras) else "image_topic"
    names = image_topics(cameras, settings[EVERY_NODE].__getitem__).values()
    for name in names:
        _require_free(key, name, namespace, topics.CAMERA_IMAGE, "camera")
    if len({topics.absolute(name, namespace) for name in names}) < len(names):
        raise Refusal("image_topics gives two cameras one topic. Give each its own.")
    if not settings["recorder"]["image_budget"] >= 0:
        raise Refusal("image_budget is negative. Give MB/s, or 0 to record no camera frames.")


def _check_maps(settings: Settings, namespace: str) -> None:
    from sim2real.nodes import topics

    _require_free(
        "scan_topic", settings[EVERY_NODE]["scan_topic"], namespace, topics.HEIGHT_MAP, "mapper"
    )
    if odometry := settings[EVERY_NODE]["scan_odom_topic"]:
        _require_free("scan_odom_topic", odometry, namespace, topics.ODOM, "mapper")


def _check_flight(options: Options, profile: Profile, settings: Settings, namespace: str) -> None:
    from sim2real.nodes import topics

    if options.backend == "gazebo" or (options.driver and not options.driver.flies):
        raise Refusal(
            f"The {options.backend} backend does not fly. Choose pybullet, mujoco or crazyflie."
        )
    for name in ("excite", "exploration", "recovery", "fallen", "terrain"):
        if getattr(options, name) != getattr(Options, name):
            raise Refusal(f"{name} is not for a robot that flies. Leave it out.")
    name = settings[EVERY_NODE]["pose_topic"]
    _require_free("pose_topic", name, namespace, topics.MOCAP, "motion capture")


def _check_contact(options: Options) -> None:
    if options.backend == "gazebo":
        raise Refusal("Gazebo does not simulate an arm that gives way. Choose pybullet or mujoco.")
    for name in ("excite", "exploration", "world"):
        if getattr(options, name) != getattr(Options, name):
            raise Refusal(
                f"{name} is not for an arm that gives way. Leave it out: a recorded attempt is "
                "all that identify needs."
            )


def _check_depth(settings: Settings, namespace: str) -> None:
    from sim2real.nodes import topics

    name = settings[EVERY_NODE]["depth_topic"]
    _require_free("depth_topic", name, namespace, topics.DEPTH_IMAGE, "depth camera")


def _require_free(key: str, given: str, namespace: str, usual: object, whose: str) -> None:
    from sim2real.nodes import topics

    name = topics.absolute(given, namespace)
    ours = (topic for topic in topics.every_topic() if topic is not usual)
    if name in (topics.absolute(topic.name, namespace) for topic in ours):
        raise Refusal(f"{key} is {name}, which the graph has a use for. Name the {whose}'s.")


def _check_excitation(options: Options, profile: Profile) -> None:
    for name in (
        "policy",
        "course",
        "task",
        "exploration",
        "recovery",
        "fallen",
        "depth",
        "navigate",
    ):
        if getattr(options, name):
            raise Refusal(f"An excitation runs no policy. Leave out {name}.")
    excitation.amplitudes(profile)


def _check_backend(options: Options) -> bool:
    """Whether the backend is a simulator."""
    name = options.backend
    if name not in SIMULATORS + HARDWARE:
        raise Refusal(f"There is no backend '{name}'. {suggest(name, SIMULATORS + HARDWARE)}")
    require("rclpy", "ros", "Without a sourced ROS 2, running the nodes")
    if name in SIMULATORS:
        find_engine(name, options.gui)
    foreign = {key for key, text in options.link.items() if text} - options.of_driver().keys()
    for own in sorted(foreign):
        backends = [
            backend
            for backend, driver in DRIVERS.usable().items()
            if any(each.name == own and each.exclusive for each in driver.options)
        ]
        if backends:
            raise Refusal(
                f"{own} is for the {' or '.join(backends)} backend. "
                f"Choose that, or leave {own} out."
            )
    return name in SIMULATORS


def _yaml(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    return ".inf" if value == math.inf else json.dumps(value, ensure_ascii=False)
