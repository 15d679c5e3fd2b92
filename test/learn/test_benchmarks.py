import json

from sim2real.bench.methods import NAMES
from sim2real.bench.methods.rows import ROWS
from sim2real.cli.main import main
from sim2real.sim.parameters import DRAWN, nominal
from sim2real.tasks.velocity.recipe import VelocityRecipe


def test_the_row_without_randomization_trains_on_the_nominal_robot_alone():
    task = VelocityRecipe.load("go2_flat", changes=ROWS["none"])
    assert task.ranges.push == 0 and not any(task.ranges.noise.model_dump().values())
    for name in DRAWN:
        assert (getattr(task.ranges, name) == getattr(nominal(task.profile), name)[..., None]).all()
    assert tuple(ROWS) == NAMES


def test_speeds_are_given_at_the_default_size_and_at_ten_times_that(task_file, capfd):
    arguments = ["--task", str(task_file()), "--rollouts", "1", "--seeds", "0", "--json"]
    assert main(["bench", "train", *arguments]) == 0
    speeds = json.loads(capfd.readouterr().out)["speeds"]
    assert [(row["robots"], row["substeps"]) for row in speeds][-2:] == [(8, 4), (80, 4)]
