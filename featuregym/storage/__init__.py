"""Saving and loading models."""

from featuregym.storage.files import load, save

__all__ = ["load", "save"]
