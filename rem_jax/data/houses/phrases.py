"""The English that instructions are made of.

No phrase refers to an earlier or later one ("again", "the second door"), so
chunks stay true when mixing splices two instructions. "Left", "right",
"straight" and "around" always describe a turn, never where something stands.
"""

from rem_jax.data.houses.house import Passage
from rem_jax.data.houses.steps import Bend

SYNONYMS = {
  "bathroom": ("bathroom", "washroom"),
  "bathtub": ("bathtub", "tub"),
  "bike": ("bike", "bicycle"),
  "bookcase": ("bookcase", "shelves"),
  "cabinet": ("cabinet", "cupboard"),
  "chair": ("chair", "armchair"),
  "fridge": ("fridge", "refrigerator"),
  "hallway": ("hallway", "hall", "corridor"),
  "living room": ("living room", "lounge"),
  "office": ("office", "study"),
  "painting": ("painting", "picture"),
  "rug": ("rug", "carpet"),
  "sofa": ("sofa", "couch"),
  "statue": ("statue", "sculpture"),
  "stove": ("stove", "oven"),
  "television": ("television", "tv"),
  "wardrobe": ("wardrobe", "closet"),
}

TURNS = {
  Bend.STRAIGHT: (
    "go straight",
    "walk straight",
    "walk forward",
    "head straight",
    "move forward",
    "go straight ahead",
  ),
  Bend.SLIGHT: ("bear {side}", "veer {side}", "turn slightly {side}"),
  Bend.SQUARE: ("turn {side}", "turn {side}", "go {side}", "take a {side}"),
  Bend.SHARP: (
    "turn sharply {side}",
    "take a sharp {side}",
    "make a hard {side}",
  ),
  Bend.AROUND: ("turn around",),
}

MOVES = ("walk", "go", "head", "move", "proceed")

# These follow a turn or one of `MOVES`. Many door phrases leave the far room
# unnamed: they stay true where mixing puts another house behind the door.
WAYS = {
  Passage.OPEN_FLOOR: (
    "to the {object}",
    "to the {object}",
    "toward the {object}",
    "over to the {object}",
  ),
  Passage.DOOR: (
    "through the door",
    "through the doorway",
    "out of the {from_room}",
    "into the {room}",
    "into the {room}",
  ),
  Passage.STAIRS_UP: ("up the stairs", "up the steps", "upstairs"),
  Passage.STAIRS_DOWN: ("down the stairs", "down the steps", "downstairs"),
}

# These have their own verb, and follow a turn after "and".
ACTIONS = {
  Passage.OPEN_FLOOR: ("walk to the {object}", "approach the {object}"),
  Passage.DOOR: (
    "enter the {room}",
    "exit the {from_room}",
    "leave the {from_room}",
    "use the door",
  ),
  Passage.STAIRS_UP: ("climb the stairs", "take the stairs up"),
  Passage.STAIRS_DOWN: ("descend the stairs", "take the stairs down"),
}

# For two edges in line across a room.
LONG_WAYS = (
  "past the {passed} to the {object}",
  "past the {passed} toward the {object}",
  "by the {passed} until you reach the {object}",
)

STOPS = ("stop", "wait", "stand")
STOP_PLACES = (
  "at the {object}",
  "by the {object}",
  "near the {object}",
  "beside the {object}",
  "next to the {object}",
  "in front of the {object}",
  "at the {object} in the {room}",
  "by the {room} {object}",
)

# Between two chunks: punctuation, then the word that opens the second.
CONJUNCTIONS = ((".", "then"), (",", "then"), ("", "then"), ("", "and"))
