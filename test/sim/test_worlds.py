"""Worlds from files, against places worked out by hand, and in every engine."""

import csv
import json
import math

import numpy as np
import pytest
import trimesh
from pytest import approx
from scipy import ndimage

from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.description import Shape
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.terrain import FLAT
from sim2real.sim.worlds import generated
from sim2real.sim.worlds.loading import load_world
from sim2real.sim.worlds.solids import Solids

QUARTER = math.pi / 2
CRATE = "<box><size>1 0.4 0.6</size></box>"


def model(geometry=CRATE, pose="3 1 0.3 0 0 0", name="crate", inner=""):
    link = f"<link name='l'>{inner}<collision name='c'><geometry>{geometry}</geometry></collision>"
    return f"<model name='{name}'><pose>{pose}</pose>{link}</link></model>"


def sdf(*models):
    return f"<?xml version='1.0'?><!-- <a> --><sdf><world name='w'>{''.join(models)}</world></sdf>"


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="a.world"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return str(path)

    return saved


def corners(world):
    solids = world.solids
    return [*(solids.centres - solids.bounds).min(0), *(solids.centres + solids.bounds).max(0)]


TURNED_CRATE = {
    "poses that add up": sdf(
        model(pose=f"3 0 0 0 0 {QUARTER}", inner="<pose>1 0 0.3 0 0 0</pose>"),
        "<include><uri>model://sun</uri></include>",
        model("<plane><size>9 9</size></plane>", name="floor"),
    ),
    "degrees": sdf(model(pose="3 1 0.3 0 0 90").replace("<pose>", "<pose degrees='true'>")),
    "a saved state": sdf(
        model(pose="9 9 9 0 0 0"),
        f"<state><model name='crate'><pose>3 1 0.3 0 0 {QUARTER}</pose></model></state>",
    ),
    "a frame": sdf(
        f"<frame name='f'><pose>3 0 0 0 0 {QUARTER}</pose></frame>",
        model(pose="1 0 0.3 0 0 0").replace("<pose>", "<pose relative_to='f'>"),
    ),
    "urdf": f"""<robot name="w"><link name="w"/><link name="c"><collision><origin xyz="1 0 .3"/>
        <geometry><box size="1 .4 .6"/></geometry></collision></link>
        <joint name="j" type="continuous"><parent link="w"/><child link="c"/>
        <origin xyz="3 0 0" rpy="0 0 {QUARTER}"/></joint></robot>""",
    "mjcf with a robot": """<mujoco><worldbody><geom type="plane" size="9 9 1"/>
        <body pos="3 0 0" euler="0 0 90"><geom type="box" pos="1 0 .3" size=".5 .2 .3"/></body>
        <geom size="1" contype="0" conaffinity="0"/>
        <body><geom size="1"/><body><joint name="j"/><geom size="1"/></body></body>
        </worldbody><actuator><motor joint="j"/></actuator></mujoco>""",
}


@pytest.mark.parametrize("way", TURNED_CRATE)
def test_one_crate_is_in_one_place_however_it_is_written(saved, way):
    world = load_world(saved(TURNED_CRATE[way], "a.xml"))
    assert len(world.shapes) == 1
    assert corners(world) == approx([2.8, 0.5, 0, 3.2, 1.5, 0.6])


def test_an_included_model_takes_the_pose_of_its_include(saved):
    saved(f"<sdf>{model(pose='7 7 7 0 0 0')}</sdf>", "models/crate/model.sdf")
    include = "<include><uri>model://crate</uri><pose>3 1 0.3 0 0 0</pose></include>"
    world = load_world(saved(sdf(include), "worlds/a.sdf"))
    assert corners(world) == approx([2.5, 0.8, 0, 3.5, 1.2, 0.6])


def test_the_world_is_seen_from_the_start(saved):
    world = load_world(saved(sdf(model())), f"3, -1, {QUARTER}")
    assert corners(world) == approx([1.8, -0.5, 0, 2.2, 0.5, 0.6])


def test_barns_published_world_has_its_published_cylinders(shared):
    folder = shared / "worlds" / "barn"
    with (folder / "cylinders.csv").open() as file:
        rows = [(float(r["x"]), float(r["y"])) for r in csv.DictReader(file) if r["world"] == "0"]
    world = load_world(str(folder / "world_0.world"))
    assert sorted(map(tuple, world.solids.centres[:, :2].tolist())) == sorted(rows)
    assert {(shape.kind, shape.size) for shape in world.shapes} == {("cylinder", (0.075, 1.0))}


def test_a_mesh_of_a_gate_is_solid_at_its_posts_and_free_between_them(saved, tmp_path):
    parts = [((0.1, 0.1, 1), (0, y, 0.5)) for y in (-0.6, 0.6)] + [((0.1, 1.3, 0.1), (0, 0, 1))]
    boxes = [trimesh.creation.box(size).apply_translation(place) for size, place in parts]
    trimesh.util.concatenate(boxes).apply_scale(1000).export(tmp_path / "gate.stl")
    mesh = "<mesh><uri>gate.stl</uri><scale>.001 .001 .001</scale></mesh>"
    world = load_world(saved(sdf(model(mesh, "2 0 0 0 0 0"))))
    points = np.array([[1.96, 0.6, 0.5], [1.96, 0, 1], [2, 0, 0.5], [2, 0.45, 0.1]])
    assert world.solids.hold(points).tolist() == [True, True, False, False]


def test_a_height_field_keeps_its_way_round(saved):
    scene = """<mujoco><asset><hfield name="h" nrow="2" ncol="2" size="1 2 0.4 0.1"
        elevation="0 1 0 0"/></asset>
        <worldbody><geom type="hfield" hfield="h" pos="5 0 0"/></worldbody></mujoco>"""
    # MuJoCo's manual: the rows of `elevation` run from the top of the picture, which is +y.
    assert corners(load_world(saved(scene, "a.xml"))) == approx([5, 0, -0.1, 6, 2, 0.4])


@pytest.mark.parametrize(
    ("text", "start", "words"),
    [
        (sdf("<include><uri>https://hub.invalid/models/Sofa</uri></include>"), "", "not on this"),
        ("<sdf><model><include><uri>a.world</uri></include></model></sdf>", "", "each other"),
        (sdf(model("<mesh><uri>gone.stl</uri></mesh>")), "", "gone.stl is not found"),
        (sdf(model("<heightmap/>")), "", "<heightmap> cannot be an obstacle"),
        (sdf(model(pose="3 1 nan 0 0 0")), "", "not a usable SDF"),
        (sdf(model("<box><size>4000 1 1</size></box>")), "", "If it is in mm"),
        (sdf(model())[:-9], "", "not a usable SDF"),
        (sdf(), "", "nothing solid"),
        (sdf(*[model()] * 2001), "", "2,001 shapes"),
        ("x,y\n1,2", "", "no SDF, MJCF or URDF"),
        (sdf(model()), "1,2", "Write --start=X,Y,YAW"),
        (sdf(model()), "1,2,90", "write 1.5708"),
    ],
    ids=lambda value: value[-24:],
)
def test_what_would_leave_an_obstacle_out_is_refused(saved, text, start, words):
    with pytest.raises(Refusal, match=words):
        load_world(saved(text), start)


def test_a_start_in_an_obstacle_is_refused_before_anything_runs(saved, capsys):
    path = saved(sdf(model()))
    for command in (["eval", "go2_walk"], ["run"]):
        assert main([*command, "--world", path, "--start=3,1.25,0"]) == 2
        assert "At 3, 1.25 the robot would start in an obstacle" in capsys.readouterr().err


def distance(mesh, point):
    nearest = trimesh.triangles.closest_point(mesh.triangles, np.tile(point, (len(mesh.faces), 1)))
    outside = ((point - mesh.triangles[:, 0]) * mesh.face_normals).sum(axis=1).max() > 0
    return outside * np.linalg.norm(nearest - point, axis=1).min()


def test_lines_meet_solids_where_a_mesh_library_finds_their_surfaces():
    random = np.random.default_rng(0)
    for kind, size, mesh in [
        ("box", (0.4, 0.6, 1.0), trimesh.creation.box((0.4, 0.6, 1.0))),
        ("cylinder", (0.3, 0.8), trimesh.creation.cylinder(0.3, 0.8, sections=200)),
        ("sphere", (0.4,), trimesh.creation.icosphere(4, 0.4)),
    ]:
        pose = rotations.pose(random.normal(size=3), rotations.from_rpy(*random.normal(size=3)))
        mesh.apply_transform(pose)
        origins = pose[:3, 3] + random.normal(size=(60, 3))
        directions = mesh.vertices.mean(0) + random.uniform(-0.1, 0.1, (60, 3)) - origins
        spans = Solids([Shape(kind, size, pose, "")]).spans(origins, directions, np.arange(1))
        solids = Solids([Shape(kind, size, pose, "")])
        hit = solids.first_hits(origins[0], directions[:1], 2)
        assert hit == approx(spans[0][0]) and solids.first_hits(origins[0], -directions[:1], 2) > 9
        assert solids.distances(origins, 9)[:, 0] == approx(
            [distance(mesh, origin) for origin in origins], abs=0.002
        )
        for multiples in spans:
            points = origins + multiples * directions
            outside = np.einsum(
                "pfi,fi->pf", points[:, None] - mesh.triangles[:, 0], mesh.face_normals
            )
            assert outside.max(axis=1) == approx(0, abs=1e-3)


def test_the_ground_has_what_stands_on_it_and_not_what_is_overhead(saved):
    roof = model("<box><size>2 2 0.1</size></box>", "6 0 1 0 0 0", "roof")
    ground = load_world(saved(sdf(model(), roof))).over(FLAT)
    assert ground.height([3, 3, 6], [1, 0, 0]) == approx([0.6, 0, 0])
    assert [ground.clearance(6, 0, z) for z in (0.3, 1.35)] == approx([0.3, 0.3])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("name", "room"), [("clutter", 0.38), ("thicket", 0.34), ("rooms", 0.36)])
def test_a_generated_world_leaves_a_robot_a_way_through(name, room, seed):
    world = load_world(f"{name}:{seed}")
    x, y = np.meshgrid(np.arange(-1, 11, 0.05), np.arange(-2.6, 2.61, 0.05), indexing="ij")
    free = ndimage.distance_transform_edt(world.over(FLAT).height(x, y) == 0, 0.05) > room
    parts, _ = ndimage.label(free, np.ones((3, 3)))
    assert parts[20, 52] == parts[220, 52] > 0
    assert len(world.shapes) >= 10
    assert corners(world)[3] == approx(generated.LENGTH[1] + 0.1)


@pytest.mark.parametrize("seed", range(4))
def test_no_thicket_has_a_wide_way_through(seed):
    x, y = np.meshgrid(np.arange(-1, 11, 0.05), np.arange(-2.6, 2.61, 0.05), indexing="ij")
    empty = load_world(f"thicket:{seed}").over(FLAT).height(x, y) == 0
    parts, _ = ndimage.label(ndimage.distance_transform_edt(empty, 0.05) > 0.75)
    assert 0 < parts[20, 52] != parts[220, 52] > 0


@pytest.mark.parametrize(
    ("geometry", "height"),
    [
        ("<box><size>2 2 0.4</size></box>", 0.2),
        ("<cylinder><radius>1</radius><length>0.6</length></cylinder>", 0.3),
    ],
)
def test_a_robot_lies_on_a_worlds_shape_in_every_engine(
    engine, closing, go2, saved, geometry, height
):
    world = load_world(saved(sdf(model(geometry, "5 2 0 0 0 1"))), "5,2,0.3")
    on_it, on_the_floor = (
        closing(SimulatedRobot(engine, go2, nominal(go2), **keys))
        for keys in ({"world": world}, {})
    )
    for _ in range(60):
        on_it.step()
        on_the_floor.step()
    assert on_it.truth.position[2] - on_the_floor.truth.position[2] == approx(height, abs=0.01)
    assert on_it.clearance == approx(on_the_floor.clearance, abs=0.01)


def test_a_wall_stops_a_walk(capsys):
    scores = []
    for world in ([], ["--world", "wall:0.6"]):
        arguments = ["--robots", "nominal", "--course", "short", "--jobs", "1", "--json"]
        main(["eval", "go2_walk", *arguments, *world])
        scores.append(json.loads(capsys.readouterr().out)["score"])
    assert scores[1] < scores[0] - 0.1


@pytest.mark.parametrize("typo", ["rase", "cluter:7"])
def test_a_mistyped_name_is_answered_with_the_names(typo):
    with pytest.raises(Refusal, match=rf"no world or file '{typo}'.*clutter:7.*race or track:7"):
        load_world(typo)


@pytest.mark.parametrize("name", ["race", "rooms"])
def test_a_bag_of_the_same_name_does_not_hide_a_generated_world(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    load_world.cache_clear()
    assert load_world(name).name == name
