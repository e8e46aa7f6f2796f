"""The app's wording for its terms."""

FOIL_NAMES = {
    "color": "Color swap",
    "shape": "Shape swap",
    "role": "Role swap",
    "order-free": "Order-free color swap",
    "color-word": "Color replaced",
    "shape-word": "Shape replaced",
    "relation": "Relation changed",
}
FOIL_HELP = (
    "A foil is a false caption made from the true one. **Color swap**: the two colors change "
    "places. **Shape swap**: the shapes do. **Role swap**: the whole phrases do. **Order-free**: a "
    "color swap with the phrases in random order, which only real binding of color to shape passes."
)
SPLIT_HELP = (
    "**Held-out** groups contain a color and shape pairing, such as red circle, that relational "
    "training never shows. **Seen** groups contain none. In a biased world, **common** and "
    "**rare** say whether image A's objects have their usual colors."
)
METRIC_HELP = (
    "**Margin**: how far true pairs outscore foils, on average. **Text**: each image prefers its "
    "own caption. **Image**: each caption prefers its own image. **Group**: both. **One-sided**: "
    "image A alone prefers its caption. Ties fail. **Exactly right**, for models that talk: "
    "the whole caption, or the answer, is true."
)
