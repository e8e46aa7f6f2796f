"""Score any model, on our groups or on the visitor's own images, and see where it goes wrong."""

from critperiod.foils.families.shipped import SCORERS
from critperiod.ui.foils.exported_view import show_exported
from critperiod.ui.foils.photos_view import show_photos
from critperiod.ui.foils.shipped_view import show_shipped
from critperiod.ui.shared import url
from critperiod.ui.shared.page import heading
from critperiod.ui.workspace.saving import open_workspace

VIEWS = {"groups": "Our groups", "images": "Your images", "siglip": f"{', '.join(SCORERS)}, ours"}

heading("Your model", "Score any model on our groups or on your images, and see where it fails.")
open_workspace()
view = url.view(VIEWS, resets=["place", "sheet"])
if view == "groups":
    show_exported()
elif view == "images":
    show_photos()
else:
    show_shipped()
