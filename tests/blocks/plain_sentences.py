"""Plain requests in no corpus or template list, with model-labelled answers.

Each is (sentence, source, target as x, level, z).
"""

_FLOOR, _SIDE, _SPACE = 0.0762, 0.1524, 1 / 6

# A tower of three on the right, one of two at the top, and five loose blocks.
_TOWERS = [
  (0.5, 0, -0.1),
  (0.5, 1, -0.1),
  (0.5, 2, -0.1),
  (-0.15, 0, 0.45),
  (-0.15, 1, 0.45),
  (-0.75, 0, 0.1),
  (0.7, 0, 0.72),
  (-0.55, 0, -0.6),
  (0.02, 0, -0.03),
  (0.25, 0, -0.75),
]
# One tower, a row of three at the bottom left, and five loose blocks.
_ROW = [
  (-0.6, 0, -0.5),
  (-0.6 + _SPACE, 0, -0.5),
  (-0.6 + 2 * _SPACE, 0, -0.5),
  (0.2, 0, 0.25),
  (0.2, 1, 0.25),
  (-0.7, 0, 0.6),
  (0.78, 0, 0.1),
  (0.55, 0, -0.72),
  (0.1, 0, 0.78),
  (-0.25, 0, 0.22),
]


def _by(board, block, x=0, z=0, up=0):
  at = board[block]
  return at[0] + x * _SPACE, at[1] + up, at[2] + z * _SPACE


def _on_towers(block, **shift):
  return _by(_TOWERS, block, **shift)


def _on_row(block, **shift):
  return _by(_ROW, block, **shift)


_BLANK = {
  "towers": [
    ("Put the leftmost block on the taller tower.", 5, _on_towers(2, up=1)),
    (
      "Please move the middle block two spaces to the left.",
      8,
      _on_towers(8, x=-2),
    ),
    ("The lowest block goes in the top left corner.", 9, (-0.7, 0, 0.7)),
    (
      "Grab the upper right block and stack it on the center block.",
      6,
      _on_towers(8, up=1),
    ),
    (
      "Move the bottom left cube just right of the leftmost cube.",
      7,
      _on_towers(5, x=1),
    ),
    ("Shift the highest block down by three spaces.", 6, _on_towers(6, z=-3)),
    (
      "Take the top off the tallest tower and put it below the middle block.",
      2,
      _on_towers(8, z=-1),
    ),
    ("Carry the central block to the lower right corner.", 8, (0.7, 0, -0.7)),
    (
      "I want the block furthest left placed directly above the lowest block.",
      5,
      _on_towers(9, z=1),
    ),
    (
      "Add the southwest block to the top of the shorter stack.",
      7,
      _on_towers(4, up=1),
    ),
    (
      "Slide the bottom block one space up and two spaces right.",
      9,
      _on_towers(9, x=2, z=1),
    ),
    (
      "Set the northeast box down immediately west of the right tower.",
      6,
      _on_towers(0, x=-1),
    ),
  ],
  "row": [
    ("Stack the rightmost block on the tower.", 6, _on_row(4, up=1)),
    ("Move the top left block to the center of the table.", 5, (0, 0, 0)),
    (
      "The block left of the tower should move to the top right corner.",
      9,
      (0.7, 0, 0.7),
    ),
    ("Drag the topmost block three spaces east.", 8, _on_row(8, x=3)),
    ("Place the lowest block right under the tower.", 7, _on_row(3, z=-1)),
    (
      "Lift the top block of the stack and drop it on the far right block.",
      4,
      _on_row(6, up=1),
    ),
    (
      "Bring the bottom right block to the left side of the highest block.",
      7,
      _on_row(8, x=-1),
    ),
    ("Push the northwest block south two squares.", 5, _on_row(5, z=-2)),
    (
      "Put the second highest block on top of the bottom block.",
      5,
      _on_row(7, up=1),
    ),
    (
      "Extend the row of three to the right with the topmost block.",
      8,
      _on_row(2, x=1),
    ),
    (
      "Above the rightmost block, put the block from the upper left.",
      5,
      _on_row(6, z=1),
    ),
    (
      "Move the block nearest the right edge to the bottom middle.",
      6,
      (0, 0, -0.7),
    ),
  ],
}

# Twenty blocks off the lattice, none touching another.
_SPREAD = [
  (-0.82 + 0.41 * (i % 5) + 0.02 * (i % 3), 0, -0.78 + 0.5 * (i * 3 % 4))
  for i in range(20)
]


def _named(block, **shift):
  return _by(_SPREAD, block, **shift)


_LABELED = {
  "logo": [
    ("Put BMW to the left of Shell.", 1, _named(11, x=-1)),
    (
      "Please move the Pepsi block just below the Toyota block.",
      10,
      _named(17, z=-1),
    ),
    ("Starbucks goes north of Adidas.", 13, _named(0, z=1)),
    ("Right of Burger King is where UPS belongs.", 19, _named(2, x=1)),
    (
      "Drag Twitter so that it sits diagonally up and left of Nvidia.",
      18,
      _named(9, x=-1, z=1),
    ),
    ("Place Coca-Cola two spaces above McDonald\u2019s.", 3, _named(7, z=2)),
    ("Move Heiniken one space to the right.", 5, _named(5, x=1)),
    ("Set Target directly underneath Mercedes.", 15, _named(8, z=-1)),
    (
      "Line Esso up in the same row as HP, touching its right side.",
      4,
      _named(6, x=1),
    ),
    ("Underneath Stella Artois, put Texaco.", 16, _named(14, z=-1)),
  ],
  "digit": [
    ("Move 7 above 12.", 6, _named(11, z=1)),
    ("Put block 3 to the right of block 20.", 2, _named(19, x=1)),
    ("Block 15 should end up southwest of block 4.", 14, _named(3, x=-1, z=-1)),
    ("Slide number 2 down two spaces.", 1, _named(1, z=-2)),
    ("Place block nine directly below block eleven.", 8, _named(10, z=-1)),
    ("Take 1 and leave it just left of 18.", 0, _named(17, x=-1)),
    ("Put 13 2 spaces above 5.", 12, _named(4, z=2)),
    ("Next to 8, on its left, place 16.", 15, _named(7, x=-1)),
    ("Carry block 10 to the middle of the board.", 9, (0, 0, 0)),
    (
      "Move 6 into the same column as 14 and the same row as 17.",
      5,
      (_SPREAD[13][0], 0, _SPREAD[16][2]),
    ),
  ],
}


def cases(labeled):
  """Yields each request with its right answer."""
  boards = {"towers": _TOWERS, "row": _ROW}
  floor = 0.1 if labeled else _FLOOR

  def place(x, level, z):
    return [x, floor + level * _SIDE, z]

  for name, listed in (_LABELED if labeled else _BLANK).items():
    for sentence, source, target in listed:
      request = {
        "instruction": sentence,
        "blocks": [place(*block) for block in boards.get(name, _SPREAD)],
        "decoration": name if labeled else "blank",
      }
      yield request, {"source": source, "target": place(*target)}
