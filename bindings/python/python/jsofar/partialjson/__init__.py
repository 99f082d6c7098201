"""In place of the `partialjson` package."""

from .json_parser import JSONParser

__all__ = ["JSONParser"]
