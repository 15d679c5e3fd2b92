import numpy as np
import pytest

from arm_rig import ELBOW, GRIPPER, LEVEL, LIFT, PAN, moved, six
from safety_rig import with_keys
from sim2real.safety import workspace
from sim2real.safety.workspace import Workspace

WIDE = ((-1, 1), (-1, 1), (-1, 1))
DOWN = np.array([0, 0, 0.2, 1.3, 0, 0.5])


def space_of(profile):
    return Workspace(profile, profile.hand)


def resting(profile, target):
    return target - profile.outline.load(target) / 17.8


def place(profile, target):
    return profile.hand.position(resting(profile, target))


def walled(profile, pose, gaps):
    """With faces (axis, side) at these distances from where the hand rests."""
    box = np.array(WIDE, float)
    for (axis, side), gap in gaps.items():
        box[axis, side] = place(profile, pose)[axis] + (gap if side else -gap)
    return space_of(with_keys(profile, "hand", workspace=box, table=-1))


def slide(profile, space, start, end, measured=None, low=-3, high=3):
    measured = resting(profile, start) if measured is None else measured
    return space.slide(start, end, measured, six(low), six(high))


def test_gaps_are_to_each_face_and_from_each_corner_to_the_table(so101):
    space, (x, y, z) = space_of(with_keys(so101, "hand", table=0.01)), so101.hand.position(DOWN)
    gaps = space.gaps(DOWN)
    assert gaps[:6] == pytest.approx([x - 0.08, y + 0.28, z, 0.42 - x, 0.28 - y, 0.35 - z])
    assert gaps[6:] == pytest.approx(so101.outline.heights(DOWN) - 0.01)
    assert space.bounds[4] == "the hand is beyond the high y face of the workspace"
    assert space.bounds[-1] == "moving_jaw_so101_v1_link is under the table"


def test_a_step_with_room_is_left_alone(so101):
    end = DOWN + 0.01
    assert slide(so101, space_of(so101), DOWN, end) is end


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("room", [0.008, -0.05])
def test_a_step_closes_half_the_gap_to_a_face_and_keeps_its_motion_along_it(
    so101, axis, side, room
):
    margin, sign = 0.002 if (axis, side) == (2, 0) else 0.01, 2 * side - 1
    space = walled(so101, DOWN, {(axis, side): margin + room})
    end = DOWN + np.linalg.pinv(so101.hand.jacobian(DOWN)) @ np.full(3, sign * 0.01)
    wanted = place(so101, end) - place(so101, DOWN)
    got = place(so101, slide(so101, space, DOWN, end)) - place(so101, DOWN)
    assert -3e-4 < sign * got[axis] - max(room, 0) / 2 <= 1e-8
    assert np.delete(got, axis) == pytest.approx(np.delete(wanted, axis), abs=6e-4)


@pytest.mark.parametrize(("lift", "room"), [(-0.2, 0.018), (0.04, None)])
def test_the_gap_is_the_smaller_of_the_targets_and_the_measured_one(so101, lift, room):
    space, measured = walled(so101, DOWN, {(2, 0): 0.02}), moved(resting(so101, DOWN), LIFT, lift)
    room = room or 0.018 + so101.hand.position(measured)[2] - place(so101, DOWN)[2]
    got = slide(so101, space, DOWN, moved(DOWN, LIFT, 0.07), measured)
    assert place(so101, DOWN)[2] - place(so101, got)[2] == pytest.approx(room / 2, abs=4e-4)


def test_what_is_outside_may_stay_or_come_in(so101):
    space = walled(so101, LEVEL, {(1, 1): -0.05})
    for end in (LEVEL.copy(), moved(LEVEL, PAN, 0.02)):
        assert slide(so101, space, LEVEL, end) is end


def test_the_hand_slides_along_an_edge_of_two_faces(so101):
    space = walled(so101, DOWN, {(0, 1): 0.01, (2, 1): 0.01})
    end = DOWN + np.linalg.pinv(so101.hand.jacobian(DOWN)) @ np.full(3, 0.01)
    got = place(so101, slide(so101, space, DOWN, end)) - place(so101, DOWN)
    assert got == pytest.approx([0, 0.01, 0], abs=7e-4)


def test_sliding_takes_no_joint_out_of_its_range(so101):
    space, end = walled(so101, DOWN, {(2, 0): 0}), moved(DOWN, LIFT, 0.05)
    assert slide(so101, space, DOWN, end)[ELBOW] < DOWN[ELBOW] - 0.005
    low, high = moved(DOWN - 1, ELBOW, 1), moved(DOWN + 1, LIFT, -0.999)
    got = slide(so101, space, DOWN, moved(end, PAN, 0.02), low=low, high=high)
    assert (low <= got).all() and (got <= high).all()
    assert got[PAN] == pytest.approx(0.02, abs=0.002)
    end = moved(DOWN, ELBOW, 0.05)
    free = slide(so101, space, DOWN, end)
    high = np.where(free > end + 1e-3, end, 3)
    assert (high < 3).any() and (slide(so101, space, DOWN, end, high=high) <= high).all()


def test_an_arm_that_hangs_lower_than_it_should_is_let_no_lower(so101):
    space, end = walled(so101, DOWN, {(2, 0): 0.02}), moved(DOWN, LIFT, 0.02)
    assert slide(so101, space, DOWN, end) is end
    got = slide(so101, space, DOWN, end, measured=moved(DOWN, LIFT, 0.2))
    assert place(so101, got)[2] == pytest.approx(place(so101, DOWN)[2], abs=3e-4)


def test_a_wrist_is_kept_off_the_table_while_the_hand_is_high(so101):
    pose = np.array([0, 1.2, 0.2, -1.6, 0, 0.5])
    heights = so101.outline.heights(resting(so101, pose))
    assert place(so101, pose)[2] > heights.min() + 0.04
    space = space_of(with_keys(so101, "hand", workspace=WIDE, table=heights.min() - 0.006))
    got = slide(so101, space, pose, moved(pose, LIFT, 0.05))
    lowest = so101.outline.heights(resting(so101, got)).min()
    assert lowest == pytest.approx(heights.min() - 0.002, abs=4e-4)


def test_a_jaw_that_closes_towards_the_table_lifts_the_hand_and_still_closes(so101):
    pose = np.array([0.2, 0.46, -0.18, 1.4, -1.52, 0.5])
    end = moved(pose, GRIPPER, -0.11)
    before, after = (so101.outline.heights(resting(so101, q))[-8:].min() for q in (pose, end))
    assert after < before - 0.001
    table = so101.outline.heights(resting(so101, pose)).min()
    got = slide(so101, space_of(with_keys(so101, "hand", workspace=WIDE, table=table)), pose, end)
    assert got[GRIPPER] == pytest.approx(0.39, abs=1e-4)
    assert place(so101, got)[2] > place(so101, pose)[2] + 0.001


def test_a_step_that_cannot_be_mended_is_not_taken(so101, monkeypatch):
    monkeypatch.setattr(workspace, "TRIES", 1)
    space = walled(so101, DOWN, {(2, 0): 0})
    assert slide(so101, space, DOWN, moved(DOWN, LIFT, 0.05)) is DOWN
