"""The Evidence page: the findings of studies, and the verdict on a user's curves."""
