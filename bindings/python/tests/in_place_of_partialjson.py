"""A pytest plugin (`-p in_place_of_partialjson`) under which `import partialjson` gives ours."""

import sys

import jsofar.partialjson

sys.modules["partialjson"] = jsofar.partialjson
sys.modules["partialjson.json_parser"] = jsofar.partialjson.json_parser
