"""The twelve words of the world, and the shape of its pictures and captions."""

COLORS = ("red", "green", "blue", "yellow", "purple", "cyan")
SHAPES = ("circle", "square", "triangle", "cross")
RELATIONS = ("left of", "above")
WORDS = COLORS + SHAPES + RELATIONS

# Models that talk read a few marks besides, and an answer can turn a relation round.
START, ASKED, BLANK = "start", "asked", "blank"
OPPOSITES = ("right of", "below")
CAPTION_INPUTS, QUESTION_INPUTS = (*WORDS, START), (*WORDS, ASKED, BLANK)
ANSWERS = WORDS + OPPOSITES

SLOTS = ("color 1", "shape 1", "relation", "color 2", "shape 2")
CAPTION_LENGTH = len(SLOTS)

GRID = 4  # cells along a side
CELL = 8  # pixels along a cell's side; a cell is also one patch of the model
PATCH_VALUES = CELL * CELL * 3

CONJUNCTIONS = tuple(f"{color} {shape}" for color in COLORS for shape in SHAPES)
