"""Controls whose results follow a drag, and the views of a lab that they drive."""
