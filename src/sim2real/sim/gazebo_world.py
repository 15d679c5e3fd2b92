"""A scene as Gazebo's files: an SDF world that includes the scene's URDF and nothing remote."""

import itertools
from pathlib import Path
from xml.etree.ElementTree import SubElement, tostring
from xml.sax.saxutils import escape

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.robot.state import Array
from sim2real.robot.urdf_elements import add_joint, text
from sim2real.sim.engine import Scene
from sim2real.sim.scene_urdf import BASE, ankle_name, body_name, scene_urdf

# With DART's default solver, a sliding robot gets a sixth less friction than it is given.
_WORLD = """<sdf version="1.9"><world name="sim2real">
  <physics name="lockstep" type="dart">
    <max_step_size>{timestep}</max_step_size><real_time_factor>0</real_time_factor>
    <dart><solver><solver_type>pgs</solver_type></solver></dart>
  </physics>
  <gravity>0 0 {gravity}</gravity>
  <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
  <plugin filename="gz-sim-forcetorque-system" name="gz::sim::systems::ForceTorque"/>
  <model name="ground"><static>true</static><link name="ground">{ground}</link></model>
  <include><uri>{robot}</uri><name>robot</name>{start}</include>
  {gui}
</world></sdf>"""

_PIECE = """
    <collision name="{name}">{pose}<geometry>{geometry}</geometry>
      <surface>
        <friction><ode><mu>{friction}</mu><mu2>{friction}</mu2></ode></friction>
        <bounce><restitution_coefficient>{restitution}</restitution_coefficient></bounce>
      </surface>
    </collision>
    <visual name="{name}">{pose}<geometry>{geometry}</geometry>
      <material><ambient>0.4 0.45 0.5 1</ambient><diffuse>0.4 0.45 0.5 1</diffuse></material>
    </visual>"""
_PLANE = "<plane><normal>0 0 1</normal><size>200 200</size></plane>"

# No pause button and no tools that move things: the caller owns time and the robot.
_GUI = """<plugin filename="gz-sim-scene-broadcaster-system"
    name="gz::sim::systems::SceneBroadcaster"/>
  <light name="sun" type="directional">
    <cast_shadows>true</cast_shadows><direction>-0.4 0.3 -0.9</direction>
    <diffuse>0.9 0.9 0.9 1</diffuse>
  </light>
  <gui>
    <plugin filename="MinimalScene" name="3D View">
      <gz-gui>
        <property key="showTitleBar" type="bool">false</property>
        <property key="state" type="string">docked</property>
      </gz-gui>
      <engine>ogre2</engine><scene>scene</scene><camera_pose>-0.5 -0.9 0.7 0 0.45 1.1</camera_pose>
      <ambient_light>0.5 0.5 0.5</ambient_light><background_color>0.8 0.85 0.9</background_color>
    </plugin>
    <plugin filename="GzSceneManager" name="Scene Manager">{hidden}</plugin>
    <plugin filename="InteractiveViewControl" name="View Control">{hidden}</plugin>
    <plugin filename="CameraTracking" name="Camera Tracking">{hidden}
      <follow_target>robot</follow_target><follow_offset>-0.5 -0.9 0.45</follow_offset>
      <follow_pgain>0.1</follow_pgain>
    </plugin>
  </gui>""".format(
    hidden="""<gz-gui>
        <property key="state" type="string">floating</property>
        <property key="showTitleBar" type="bool">false</property>
        <property key="width" type="double">1</property>
        <property key="height" type="double">1</property>
      </gz-gui>"""
)


def write_world(scene: Scene, folder: Path) -> Path:
    """Write the files into a folder, and return the world's. Ankle n publishes on `/ankle_n`."""
    robot, others = scene_urdf(scene), itertools.count()
    colliding = set(map(body_name, scene.profile.self_colliding))
    for link in robot.findall("link"):
        # A contact's friction is the smaller of both sides', and it should be the ground's.
        surface = SubElement(robot, "gazebo", reference=link.attrib["name"])
        SubElement(surface, "mu1").text = SubElement(surface, "mu2").text = "100"
        # Its restitution is the product of both sides'.
        own = SubElement(SubElement(surface, "collision"), "surface")
        SubElement(SubElement(own, "bounce"), "restitution_coefficient").text = "1"
        if colliding:
            # Two shapes collide if they share a bit, and the ground has all 16. So links that are
            # not listed share one only with a link that is far away in the tree.
            bit = 0 if link.attrib["name"] in colliding else 1 + next(others) % 15
            SubElement(SubElement(own, "contact"), "collide_bitmask").text = str(1 << bit)
    if colliding:
        SubElement(SubElement(robot, "gazebo"), "self_collide").text = "true"
    for name in map(ankle_name, range(len(scene.profile.feet))):
        ankle = SubElement(robot, "gazebo", reference=name)
        SubElement(ankle, "preserveFixedJoint").text = "true"
        sensor = SubElement(ankle, "sensor", name=name, type="force_torque")
        SubElement(sensor, "topic").text = f"/{name}"
        SubElement(sensor, "update_rate").text = "0"  # every step
        cell = SubElement(sensor, "force_torque")
        SubElement(cell, "frame").text = "child"
        SubElement(cell, "measure_direction").text = "child_to_parent"
    if scene.fixed_base:
        SubElement(robot, "link", name="world")
        add_joint(robot, "stand", "fixed", "world", BASE, np.eye(4))
    robot_path, world_path = folder / "robot.urdf", folder / "world.sdf"
    robot_path.write_bytes(tostring(robot))
    world = _WORLD.format(
        timestep=text(scene.timestep),
        gravity=text(-scene.parameters.gravity),
        ground=_ground(scene),
        robot=escape(str(robot_path)),
        start=_pose(scene.position, scene.orientation),
        gui=_GUI if scene.gui else "",
    )
    world_path.write_text(world, encoding="utf-8")
    return world_path


def _ground(scene: Scene) -> str:
    pieces = [("", _PLANE)]
    for shape in scene.terrain.shapes():
        pose = _pose(shape.pose[:3, 3], Rotation.from_matrix(shape.pose[:3, :3]).as_quat())
        sizes = zip(("radius", "length"), shape.size, strict=False)
        keys = [("size", shape.size)] if shape.kind == "box" else sizes
        inner = "".join(f"<{key}>{text(value)}</{key}>" for key, value in keys)
        pieces.append((pose, f"<{shape.kind}>{inner}</{shape.kind}>"))
    own = scene.parameters
    surface = {"friction": text(own.ground_friction), "restitution": text(own.restitution)}
    return "".join(
        _PIECE.format(name=f"ground_{index}", pose=pose, geometry=geometry, **surface)
        for index, (pose, geometry) in enumerate(pieces)
    )


def _pose(position: Array, orientation: Array) -> str:
    return f'<pose rotation_format="quat_xyzw">{text(position)} {text(orientation)}</pose>'
