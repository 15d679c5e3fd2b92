"""What other nodes publish on tf, and what that leaves to us. A frame has only one parent."""

from collections.abc import Iterable

from sim2real.robot.transforms import Transform, compose, inverse

SILENCE = 2.0  # s after which a frame that another node has moved is ours again


class Others:
    def __init__(self) -> None:
        self.fixed: dict[str, Transform] = {}
        """By child."""
        self._moving: dict[
            str, tuple[str, float]
        ] = {}  # each child's parent, and when it was heard

    def hear(self, transforms: Iterable[Transform], fixed: bool, now: float) -> None:
        for each in transforms:
            if fixed:
                self.fixed[each.child] = each
            else:
                self._moving[each.child] = each.parent, now

    def forget(self, now: float) -> None:
        self._moving = {c: heard for c, heard in self._moving.items() if now - heard[1] < SILENCE}

    def have(self, frame: str) -> bool:
        """Whether it is in any of their trees."""
        children = (*self.fixed, *self._moving)
        return frame in children or frame in map(self._parent, children)

    def allow(self, ours: Transform) -> bool:
        """Whether it gives no frame a second parent, and closes no loop."""
        return self._parent(ours.child) is None and ours.child not in self._line(ours.parent)

    def to_root(self, ours: Transform) -> Transform:
        """Where they have fixed its child to a parent, such as base_link, ours places that one."""
        for frame in self._line(ours.child):
            if not (above := self.fixed.get(frame)):
                break
            ours = ours._replace(child=above.parent, pose=compose(ours.pose, inverse(above.pose)))
        return ours

    def _parent(self, frame: str) -> str | None:
        if frame in self.fixed:
            return self.fixed[frame].parent
        return self._moving[frame][0] if frame in self._moving else None

    def _line(self, frame: str) -> list[str]:
        """The frame and its ancestors."""
        line = [frame]
        while (parent := self._parent(line[-1])) is not None and parent not in line:
            line.append(parent)
        return line
