"""Plain requests that informed no model, with model-labelled answers.

A case is a sentence, the block that it moves, and where to: a place (x, z), or
a block with a shift of so many spaces (block, x, z), or the block to stack on.
"""

_SIDE, _SPACE = 0.1524, 1 / 6

# Boards list each block's x, level and z.
_TWO_TOWERS = [
  *[(-0.45, level, -0.2) for level in range(3)],
  *[(0.35, level, 0.3) for level in range(2)],
  (0.77, 0, -0.15),
  (-0.68, 0, 0.66),
  (0.52, 0, -0.62),
  (0.0, 0, -0.05),
  (-0.1, 0, -0.78),
]
_ONE_TOWER = [
  *[(0.1, level, -0.3) for level in range(2)],
  (-0.78, 0, 0.05),
  (-0.55, 0, -0.7),
  (0.6, 0, 0.58),
  (-0.15, 0, 0.79),
  (0.76, 0, -0.1),
  (-0.3, 0, -0.28),
  (0.1, 0, 0.12),
  (0.62, 0, -0.66),
]
_SCATTERED = [
  (-0.79 + 0.39 * (i * 2 % 5), 0, -0.74 + 0.47 * (i % 4) + 0.01 * i)
  for i in range(20)
]
_ON_THE_LATTICE = [
  ((i % 4 * 3 - 5) / 6, 0, (i // 4 * 3 - 4) / 6) for i in range(12)
]

_UNLABELED = [
  (
    "blank",
    _TWO_TOWERS,
    [
      ("Put the rightmost block on top of the left tower.", 5, 2),
      ("Move the center block three spaces up.", 8, (8, 0, 3)),
      ("The top left block goes to the bottom left corner.", 6, (-0.7, -0.7)),
      ("Stack the lowest block on the middle block.", 9, 8),
      ("Put the lower right block just above the rightmost one.", 7, (5, 0, 1)),
      ("Nudge the bottom block one space to the left.", 9, (9, -1, 0)),
      (
        "Take a block off the taller tower and put it left of the center "
        "block.",
        2,
        (8, -1, 0),
      ),
      ("Send the middle block to the upper right corner.", 8, (0.7, 0.7)),
      (
        "Could you put the northwest block beneath the center block?",
        6,
        (8, 0, -1),
      ),
      ("Make the shorter tower taller using the far right block.", 5, 4),
      ("Move the southeast cube two left and one up.", 7, (7, -2, 1)),
      ("Just right of the upper tower, place the lowest block.", 9, (3, 1, 0)),
    ],
  ),
  (
    "blank",
    _ONE_TOWER,
    [
      ("Add the leftmost block to the tower.", 2, 1),
      ("Move the bottom left block to the top left.", 3, (-0.7, 0.7)),
      (
        "The block above the tower moves two spaces to the right.",
        8,
        (8, 2, 0),
      ),
      ("Slide the top block four spaces west.", 5, (5, -4, 0)),
      (
        "Put the top right block directly in front of the tower.",
        4,
        (0, 0, -1),
      ),
      ("Unstack the tower, putting its top block on the leftmost block.", 1, 2),
      (
        "Place the block left of the tower right of the topmost block.",
        7,
        (5, 1, 0),
      ),
      (
        "Move the block in the lower right corner down below the rightmost "
        "block.",
        9,
        (6, 0, -1),
      ),
      ("The second block from the left goes on the upper right block.", 3, 4),
      (
        "Pick up the far right block and set it in the bottom left corner.",
        6,
        (-0.7, -0.7),
      ),
      (
        "Move the highest block so that it touches the tower's left side.",
        5,
        (0, -1, 0),
      ),
      (
        "Put the southwest block two spaces north of the leftmost block.",
        3,
        (2, 0, 2),
      ),
    ],
  ),
]
_LABELED = [
  (
    "logo",
    _SCATTERED,
    [
      ("Move Shell to the right of Pepsi.", 11, (10, 1, 0)),
      ("Could you put the UPS block under the BMW block?", 19, (1, 0, -1)),
      ("Toyota should sit just west of Twitter.", 17, (18, -1, 0)),
      ("Above Nvidia, place Burger King.", 2, (9, 0, 1)),
      ("Send Adidas to the lower right corner of Starbucks.", 0, (13, 1, -1)),
      ("Put Mercedes-Benz two spaces left of Esso.", 8, (4, -2, 0)),
      ("Nudge HP up one space.", 6, (6, 0, 1)),
      ("Place Texco right below McDonald\u2019s.", 16, (7, 0, -1)),
      ("Make Target the left neighbour of Heineken.", 15, (5, -1, 0)),
      ("Stella Artois goes north-east of Coke.", 14, (3, 1, 1)),
    ],
  ),
  (
    "digit",
    _ON_THE_LATTICE,
    [
      ("Move 4 below 9.", 3, (8, 0, -1)),
      ("Put block 11 on the left of block 2.", 10, (1, -1, 0)),
      ("Block 1 goes northeast of block 7.", 0, (6, 1, 1)),
      ("Move number 6 two spaces to the right.", 5, (5, 2, 0)),
      ("Place twelve just above three.", 11, (2, 0, 1)),
      ("Pick up 5 and set it down right of 10.", 4, (9, 1, 0)),
      ("Put 3 2 spaces below 11.", 2, (10, 0, -2)),
      ("To the left of 8, put 1.", 0, (7, -1, 0)),
      ("Have 9 touch the top edge of 6.", 8, (5, 0, 1)),
      ("Move 2 above 12, leaving one empty space between them.", 1, (11, 0, 2)),
    ],
  ),
]


def cases(labeled):
  """Yields each request with its right answer."""
  floor = 0.1 if labeled else _SIDE / 2
  for decoration, board, listed in _LABELED if labeled else _UNLABELED:
    blocks = [[x, floor + level * _SIDE, z] for x, level, z in board]
    for sentence, source, goal in listed:
      match goal:
        case (x, z):
          target = [x, floor, z]
        case (by, x, z):
          target = [
            blocks[by][0] + x * _SPACE,
            floor,
            blocks[by][2] + z * _SPACE,
          ]
        case _:
          target = [blocks[goal][0], blocks[goal][1] + _SIDE, blocks[goal][2]]
      request = {
        "instruction": sentence,
        "blocks": blocks,
        "decoration": decoration,
      }
      yield request, {"source": source, "target": target}
