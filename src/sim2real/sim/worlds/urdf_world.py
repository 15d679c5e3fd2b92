"""A URDF's links as obstacles, with every joint at zero."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot import urdf
from sim2real.robot.description import Shape
from sim2real.robot.drafting.collisions import capsule
from sim2real.robot.drafting.packages import locate
from sim2real.sim.worlds.meshes import read_mesh


def read_urdf(path: Path, text: str) -> list[Shape]:
    with urdf.blaming(str(path)):
        root = urdf.parse_xml(text)
        if urdf.is_xacro(root):
            raise Refusal(f"{path} is a xacro file. Expand it first: xacro {path} > world.urdf")
        for joint in root.findall("joint"):
            joint.set("type", "fixed")
        description = urdf.assemble(root)
        shapes = list(description.bodies[0].shapes)
        for link in root.findall("link"):
            for collision in link.findall("collision"):
                own = [
                    s for c in collision.findall("geometry/capsule") for s in capsule(c, "world")
                ]
                for mesh in collision.findall("geometry/mesh"):
                    name, scale = mesh.get("filename", ""), urdf.numbers(mesh, "scale", 1, 1, 1)
                    own += read_mesh(locate(name, path.absolute().parent), name, np.array(scale))
                place = description.frames[link.get("name", "")].pose @ urdf.origin(collision)
                shapes += [replace(shape, pose=place @ shape.pose) for shape in own]
    return shapes
