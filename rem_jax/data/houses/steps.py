"""What can truthfully be said about each edge of a route."""

import dataclasses
import enum
import itertools
import math

from rem_jax.data.houses.house import House, Passage
from rem_jax.data.houses.routes import Route


class Bend(enum.Enum):
  """The size of a turn. Values are upper limits in degrees."""

  # Neighbours lie about 45 degrees apart; the limits fall between them.
  STRAIGHT = 22.5
  SLIGHT = 67.5
  SQUARE = 112.5
  SHARP = 157.5
  AROUND = math.inf


@dataclasses.dataclass(frozen=True)
class Turn:
  """A change of heading; `side` is "left", "right", or empty for neither."""

  bend: Bend
  side: str


@dataclasses.dataclass(frozen=True)
class Step:
  """A turn and then a walk along one edge.

  Attributes:
    turn: From the direction of arrival, or from the start heading.
    passage: What the edge leads through.
    from_room: The kind of room where the step starts.
    to_room: The kind of room where it ends.
    to_object: The object where it ends.
    turn_suffices: Whether the turn alone tells this edge from the others.
    landmark_suffices: Whether its door, stairs or object alone does.
  """

  turn: Turn
  passage: Passage
  from_room: str
  to_room: str
  to_object: str
  turn_suffices: bool
  landmark_suffices: bool


def trace_steps(house: House, route: Route) -> list[Step]:
  """Returns one step for each edge of the route."""
  steps: list[Step] = []
  facing = route.heading
  for here, there in itertools.pairwise(route.path):
    headings = house.headings[here].tolist()
    exits = house.exits[here]
    turns = {to: _classify_turn(headings[to] - facing) for to in exits}
    landmarks = {
      to: house.objects[to] if passage is Passage.OPEN_FLOOR else passage
      for to, passage in exits.items()
    }
    turn_is_unique = list(turns.values()).count(turns[there]) == 1
    steps.append(
      Step(
        turn=turns[there],
        passage=exits[there],
        from_room=house.rooms[here],
        to_room=house.rooms[there],
        to_object=house.objects[there],
        # The start heading is arbitrary, so a first turn is often borderline.
        turn_suffices=turn_is_unique and bool(steps),
        landmark_suffices=list(landmarks.values()).count(landmarks[there]) == 1,
      )
    )
    facing = headings[there]
  return steps


_LIMITS = tuple((bend.value, bend) for bend in Bend)


def _classify_turn(clockwise_radians: float) -> Turn:
  degrees = math.degrees(math.remainder(clockwise_radians, math.tau))
  bend = next(bend for limit, bend in _LIMITS if abs(degrees) < limit)
  if bend in (Bend.STRAIGHT, Bend.AROUND):
    return Turn(bend, "")
  return Turn(bend, "right" if degrees > 0 else "left")
