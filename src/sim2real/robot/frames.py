"""The names of a robot's frames, and a description that has a link for each."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Mount

AUTOMATIC = "auto"


@dataclass(frozen=True)
class FrameNames:
    """As messages and tf have them, which is with the prefix. A URDF's links have none."""

    prefix: str  # empty, or with a slash at its end
    base: str
    imu: str
    camera: str  # optical
    odom: str
    world: str  # of a simulator's ground truth
    hand: str = ""  # of a wrench

    @staticmethod
    def of(
        profile: Profile, namespace: str = "", prefix: str = AUTOMATIC, odom: str = AUTOMATIC
    ) -> "FrameNames":
        """The prefix is the namespace unless given. An `odom` that is given gets none."""
        prefix = f"{(namespace if prefix == AUTOMATIC else prefix).strip('/')}/".lstrip("/")
        base, sensors = profile.description.bodies[0].name, _sensors(profile)
        own = {sensor: prefix + link for sensor, (link, _, _) in sensors.items()}
        imu, camera, hand = (own.get(sensor, "") for sensor in ("imu", "camera", "hand"))
        odom = f"{prefix}odom" if odom in (AUTOMATIC, "") else odom.lstrip("/")
        return FrameNames(prefix, prefix + base, imu, camera, odom, f"{prefix}world", hand)

    def optical(self, camera: str) -> str:
        """A camera that is not the profile's has a frame of its own, which tf does not know."""
        return f"{self.prefix}{camera}_optical_frame" if camera else self.camera


def add_sensor_links(root: Element, profile: Profile) -> None:
    """To the <robot> of the profile's URDF."""
    joints = {joint.get("name") for joint in root.findall("joint")}
    for name, parent, mount in _sensors(profile).values():
        if name not in profile.description.frames:
            SubElement(root, "link", name=name)
            own = f"{name}_joint"
            while own in joints:
                own += "_"
            joint = SubElement(root, "joint", name=own, type="fixed")
            SubElement(joint, "parent", link=parent)
            SubElement(joint, "child", link=name)
            xyz, rpy = (" ".join(map(str, values)) for values in (mount.position, mount.rpy))
            SubElement(joint, "origin", xyz=xyz, rpy=rpy)


def _sensors(profile: Profile) -> dict[str, tuple[str, str, Mount]]:
    """Each one's link, that link's parent, and its pose there."""
    frames, keys, found = profile.description.frames, profile.keys, {}

    def add(sensor: str, name: str, parent: str, mount: Mount) -> None:
        """The URDF's link of that name serves only if it is where the profile has the sensor."""
        body, pose = frames[parent].body, frames[parent].pose @ mount.pose
        while (taken := frames.get(name)) and not (
            taken.body == body and np.allclose(taken.pose, pose, atol=1e-3)
        ):
            name += "_sensor"
        found[sensor] = name, parent, mount

    if profile.has_imu:
        add("imu", "imu", profile.description.bodies[0].name, keys.imu)
    if keys.camera:
        add("camera", f"{profile.name}_camera_optical_frame", keys.camera.link, keys.camera)
    if keys.compliance and keys.hand:
        add("hand", f"{profile.name}_tool", keys.hand.link, keys.hand)
    return found
