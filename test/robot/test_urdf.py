import math

import numpy as np
import pytest
from pytest import approx

from sim2real.errors import Refusal
from sim2real.robot.urdf import parse_urdf


def robot(*parts):
    return f'<robot name="r">{"".join(parts)}</robot>'


def link(name, inside=""):
    return f'<link name="{name}">{inside}</link>'


def joint(parent, child, kind="revolute", inside="", name=None):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name or parent + child}" type="{kind}">{ends}{inside}</joint>'


def inertial(mass, moments=(1, 1, 1), origin=""):
    tensor = 'ixx="{}" iyy="{}" izz="{}"'.format(*moments)
    return f'<inertial>{origin}<mass value="{mass}"/><inertia {tensor}/></inertial>'


TWO = link("a") + link("b")
QUARTER = f'<origin xyz="2 0 0" rpy="0 0 {math.pi / 2}"/>'


def test_a_fixed_link_is_merged_with_its_mass_shapes_and_joints():
    ball = '<collision><origin xyz="1 0 0"/><geometry><sphere radius=".1"/></geometry></collision>'
    text = robot(
        link("c"),
        joint("b", "c", inside='<origin xyz="0 3 0"/><axis xyz="0 0 2"/>'),
        link("a", inertial(3)),
        link("b", inertial(1, (2, 3, 4)) + ball),
        joint("a", "b", "fixed", QUARTER),
    )
    base, arm = parse_urdf(text, "x").bodies
    assert (base.name, base.inertia.mass, arm.name, arm.parent) == ("a", 4, "c", 0)
    assert base.inertia.centre == approx([0.5, 0, 0])
    assert base.inertia.tensor == approx(np.diag([1 + 3, 1 + 2 + 3, 1 + 4 + 3]))
    assert base.shapes[0].pose[:3, 3] == approx([2, 1, 0])
    assert arm.joint.pose[:3, 3] == approx([-1, 0, 0])
    assert arm.joint.axis == approx([0, 0, 1])


def test_an_inertial_frame_turns_its_tensor():
    inertia = parse_urdf(robot(link("a", inertial(1, (2, 3, 4), QUARTER))), "x").bodies[0].inertia
    assert inertia.tensor == approx(np.diag([3, 2, 4]))
    assert inertia.centre == approx([2, 0, 0])


@pytest.mark.parametrize(
    ("kind", "limit", "expected"),
    [
        ("revolute", 'lower="-1" upper="2e0" effort="3" velocity=" 4 "', (-1, 2, 3, 4)),
        ("continuous", 'lower="-1" upper="2" effort="3" velocity="4"', (-np.inf, np.inf, 3, 4)),
        ("revolute", 'lower="0" upper="0" effort="0" velocity="0"', (-np.inf, *[np.inf] * 3)),
        ("revolute", "", (-np.inf, *[np.inf] * 3)),
    ],
)
def test_limits_that_are_not_given_are_infinite(kind, limit, expected):
    found = parse_urdf(robot(TWO, joint("a", "b", kind, f"<limit {limit}/>")), "x").joints["ab"]
    assert (found.lower, found.upper, found.effort, found.velocity) == expected


def test_meshes_plugins_and_undeclared_prefixes_are_passed_over():
    mesh = '<collision><geometry><mesh filename="package://a/b.stl"/></geometry></collision>'
    text = '\n<?xml version="1.0"?>' + robot(link("a", mesh), "<gazebo><sensor:camera/></gazebo>")
    assert parse_urdf(text, "x").bodies[0].shapes == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no element found"),
        ("<robot>\n<link></robot>", "line 2"),
        ("<mujoco/>", "<mujoco>, not <robot>"),
        (robot("<xacro:leg/>"), "xacro my.urdf > robot.urdf"),
        (robot(link("a", '<inertial><origin xyz="${x} 0 0"/></inertial>')), "is a xacro file"),
        ('<!DOCTYPE r [<!ENTITY a "aaaa">]><robot>&a;</robot>', "entity 'a'"),
        (robot(TWO), "one root link, and has 2"),
        (robot(link("a"), link("a")), "two links are named 'a'"),
        (robot(TWO, link("c"), joint("a", "b"), joint("b", "c", name="ab")), "two joints"),
        (robot(TWO, joint("a", "z")), "unknown link"),
        (robot(TWO, link("c"), joint("b", "c"), joint("c", "b")), "'b' is part of a loop"),
        (robot(TWO, joint("a", "b", "planar")), "'ab' is planar"),
        (robot(TWO, joint("a", "b", inside='<axis xyz="0 0 0"/>')), "length zero"),
        (robot(TWO, joint("a", "b", inside='<origin xyz="0,1 0 0"/>')), "3 number"),
        (robot(link("a", inertial("nan"))), "1 number"),
        (robot(link("a", inertial(-1))), "negative mass"),
        (robot(*map(link, range(1001))), "more than 1000 links"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_urdf_is_refused_with_its_name_and_the_cause(text, cause):
    with pytest.raises(Refusal, match=rf"^my\.urdf .*{cause}"):
        parse_urdf(text, "my.urdf")
