"""The generation loop, and the selectors that users call."""
