"""The kinds of room that houses have, and the objects that suit them."""

HALLWAY = "hallway"
LANDING = "landing"

# These stand anywhere, once a room has run out of objects of its own.
DECORATIONS = (
  "plant",
  "lamp",
  "painting",
  "mirror",
  "window",
  "rug",
  "clock",
  "statue",
)

FURNITURE = {
  "kitchen": ("fridge", "stove", "sink", "counter", "table"),
  "living room": ("sofa", "television", "fireplace", "piano", "chair"),
  "dining room": ("table", "chair", "cabinet", "fireplace"),
  "bedroom": ("bed", "wardrobe", "dresser", "television"),
  "bathroom": ("toilet", "shower", "bathtub", "sink"),
  "office": ("desk", "computer", "bookcase", "chair"),
  "library": ("bookcase", "sofa", "desk", "globe"),
  "gym": ("treadmill", "bike", "weights", "bench"),
  "laundry room": ("washer", "dryer", "basket", "cabinet"),
  HALLWAY: (),
  LANDING: (),
}

ROOMS = tuple(FURNITURE)
OBJECTS = tuple(sorted(set(DECORATIONS).union(*FURNITURE.values())))
