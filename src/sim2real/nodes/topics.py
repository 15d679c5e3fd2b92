"""Every topic of the graph, with its type and quality of service. All but tf are relative."""

from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray, PoseStamped, Twist, TwistStamped, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.exceptions import NameValidationException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.validate_full_topic_name import validate_full_topic_name
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, CameraInfo, Image, Imu, JointState, Joy, PointCloud2
from std_msgs.msg import Bool, String

from sim2real.errors import Refusal
from sim2real.nodes import tf_message

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

MATCH_PERIOD = 0.2  # s between looks at who else is on a topic
DISCOVERY = 1.0  # s in which a new node learns of those that were there before it

NEXT_EPISODE_SERVICE = "ground_truth/next_episode"
"""A simulator lays its table out anew."""
ENGAGE_SERVICE = "_backend/engage"
"""The monitor asks the backend for the motors and a token. The underscore hides it from lists."""


@dataclass(frozen=True)
class Topic:
    name: str
    type: Any
    latched: bool = False
    foreign: bool = False  # Anyone may publish it, so listen in the way that suits every publisher.

    @property
    def type_name(self) -> str:
        return f"{self.type.__module__.split('.')[0]}/msg/{self.type.__name__}"

    def qos(self, depth: int, listening: bool) -> QoSProfile:
        if self.latched:
            kept = depth if listening else 1
            return QoSProfile(depth=kept, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        if self.foreign and listening:
            return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        return QoSProfile(depth=depth)


JOINT_STATES = Topic("joint_states", JointState)
IMU = Topic("imu", Imu)
FOOT_FORCES = Topic("foot_forces", JointState)
WRENCH = Topic("wrench", WrenchStamped)
BATTERY_STATE = Topic("battery_state", BatteryState, foreign=True)
MOTOR_TEMPERATURES = Topic("motor_temperatures", JointState, foreign=True)
JOY = Topic("joy", Joy, foreign=True)
REMOTE = Topic("remote", Joy, foreign=True)
BACKEND_HAZARDS = Topic("backend/hazards", DiagnosticArray, latched=True)
GROUND_TRUTH = Topic("ground_truth/odom", Odometry)
TABLETOP = Topic("ground_truth/tabletop", JointState)
WORK = Topic("ground_truth/work", JointState)
CAMERA_IMAGE = Topic("camera/image_raw", Image, foreign=True)
CAMERA_INFO = Topic("camera/camera_info", CameraInfo, foreign=True)
CAMERA_STATUS = Topic("camera/status", DiagnosticArray)
POLICY_IMAGE = Topic("policy/image", Image)
HEIGHT_MAP = Topic("height_map", PointCloud2, foreign=True)
SCAN_STATUS = Topic("height_map/status", DiagnosticArray)
POLICY_MAP = Topic("policy/height_map", PointCloud2)
DEPTH_IMAGE = Topic("depth/image_rect_raw", Image, foreign=True)
DEPTH_STATUS = Topic("depth/status", DiagnosticArray)
OBSTACLES = Topic("obstacles", PointCloud2)
GOAL_POSE = Topic("goal_pose", PoseStamped, foreign=True)
MOCAP = Topic("mocap/pose", PoseStamped, foreign=True)
POSE = Topic("pose", PoseStamped)
GATES = Topic("gates", PoseArray, foreign=True)
POLES = Topic("poles", PoseArray, foreign=True)
NAVIGATION_STATUS = Topic("navigation/status", DiagnosticArray, latched=True)
ASSEMBLY_STATUS = Topic("assembly/status", DiagnosticArray, latched=True)
ODOM = Topic("odom", Odometry)
POLICY_STEP = Topic("policy/step", JointState)
POLICY_TASK = Topic("policy/task", String, foreign=True)
POLICY_SELECT = Topic("policy/select", String, foreign=True)
POLICY_COMMAND = Topic("policy/command", JointState)
POLICY_HAZARDS = Topic("policy/hazards", DiagnosticArray, latched=True)
SAFETY_MODE = Topic("safety/mode", String, latched=True)
JOINT_COMMANDS = Topic("joint_commands", JointState)
ESTOP = Topic("estop", Bool, foreign=True)
DIAGNOSTICS = Topic("diagnostics", DiagnosticArray)
CLOCK = Topic("clock", Clock)
ROBOT_DESCRIPTION = Topic("robot_description", String, latched=True)


def absolute(name: str, namespace: str) -> str:
    """The full name of a topic that a user has typed."""
    try:
        full: str = expand_topic_name(name, "hardware_driver", namespace)
        validate_full_topic_name(full)
    except (NameValidationException, ValueError):
        raise Refusal(
            f"'{name:.80}' is no ROS topic. Use letters, digits, underscores and slashes."
        ) from None
    return full


def no_mismatch_warning(publishing: bool = False) -> Any:
    """For an end whose peers are reached in some other way, if it does not suit them."""
    kind = PublisherEventCallbacks if publishing else SubscriptionEventCallbacks
    return kind(use_default_callbacks=False)


def mocap(name: str) -> Topic:
    return Topic(name, MOCAP.type, foreign=True)


def cmd_vel(stamped: bool) -> Topic:
    return Topic("cmd_vel", TwistStamped if stamped else Twist, foreign=True)


def tf(is_global: bool) -> list[Topic]:
    """That of the moving frames and that of the fixed ones, or neither without tf2_msgs."""
    kind, name = tf_message.message_type(), "/tf" if is_global else "tf"
    return [Topic(name, kind), Topic(f"{name}_static", kind, latched=True)] if kind else []


def fixed_topics() -> list[Topic]:
    """All but `cmd_vel` and tf."""
    return [topic for topic in globals().values() if isinstance(topic, Topic)]


def every_topic() -> list[Topic]:
    """For the names that the graph has a use for in its namespace."""
    return [*fixed_topics(), cmd_vel(stamped=False)]
