"""Counts instructions and mispredicted branches for each delta, and fails if a ratio has grown by over 5%."""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

BASELINE = Path(__file__).with_name("baseline.json")
OUTPUT = Path(__file__).resolve().parents[2] / "target/counts"
MOST_GROWTH = 1.05
# Valgrind's predictor confuses branches by their addresses, so its misses alone move with any change of layout.
# At a higher weight, that alone would fail the check.
INSTRUCTIONS_PER_MISS = 4


class Counts(NamedTuple):
    instructions: int
    misses: int
    # Without the C library, whose allocator and `memcpy` differ between machines.
    own_instructions: int
    own_misses: int

    def ratios_to(self, floor: "Counts") -> dict[str, float]:
        cost, least = (c.own_instructions + INSTRUCTIONS_PER_MISS * c.own_misses for c in (self, floor))
        return {
            "instructions": round(self.own_instructions / floor.own_instructions, 4),
            "with misses": round(cost / least, 4),
        }


def read_profile(profile: Path, program: str) -> Counts:
    totals, events, is_own = [0, 0, 0, 0], list[str](), False
    lines = iter(profile.read_text().splitlines())
    for line in lines:
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith("ob="):
            is_own = line == f"ob={Path(program).resolve()}"
        elif line.startswith("calls="):
            next(lines)  # The callee's costs, which it lists itself.
        elif line[:1].isdigit():
            cost = dict(zip(events, map(int, line.split()[1:]), strict=False))
            both = [cost.get("Ir", 0), cost.get("Bcm", 0) + cost.get("Bim", 0)]
            totals = [a + b for a, b in zip(totals, both + (both if is_own else [0, 0]), strict=True)]
    return Counts(*totals)


def measure(program: str, inputs: str) -> Iterator[tuple[str, str, int, Counts]]:
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)
    valgrind = ["valgrind", "--quiet", "--tool=callgrind", "--branch-sim=yes"]
    valgrind += ["--compress-strings=no", "--compress-pos=no"]
    valgrind += ["--toggle-collect=counts::counted", "--dump-after=counts::counted"]
    valgrind += [f"--callgrind-out-file={OUTPUT}/profile"]
    rows = subprocess.check_output([*valgrind, program, inputs], text=True).splitlines()
    for number, row in enumerate(rows, 1):
        name, case, deltas = row.split("\t")
        profile = (OUTPUT / f"profile.{number}").rename(OUTPUT / f"{name}: {case}")
        yield name, case, int(deltas), read_profile(profile, program)


def build() -> str:
    command = "cargo build --locked --release --package counts --message-format=json-render-diagnostics"
    messages = subprocess.check_output(command.split(), cwd=BASELINE.parent, text=True).splitlines()
    return next(filter(None, (json.loads(message).get("executable") for message in messages)))


def toolchain() -> str:
    facts = subprocess.check_output(["rustc", "-vV"], text=True).splitlines()
    return ", ".join(fact for fact in facts if fact.startswith(("host", "release")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="", help="count only the inputs whose names contain this")
    choice.add_argument("--save", action="store_true", help="rewrite the baseline")
    arguments = parser.parse_args()
    baseline = json.loads(BASELINE.read_text())
    floors, ratios, faults = dict[str, Counts](), dict[str, dict[str, float]](), list[str]()
    print(f"{'for each delta':46}{'instructions':>13}{'misses':>8}{'ratio':>8}{'change':>8}")
    for name, case, deltas, counts in measure(build(), arguments.only):
        row, floor = f"{name}: {case}", floors.setdefault(name, counts)
        line = f"{row:46}{counts.instructions / deltas:13.1f}{counts.misses / deltas:8.2f}"
        if counts is not floor:
            ratios[row], before = counts.ratios_to(floor), baseline["ratios"].get(row, {})
            growth = {kind: ratios[row][kind] / ratio for kind, ratio in before.items()}
            faults += [f"{row}, {kind}: {by - 1:+.1%}" for kind, by in growth.items() if by > MOST_GROWTH]
            faults += [] if before else [f"{row}: not in the baseline"]
            line += f"{ratios[row]['instructions']:8.3f}{growth.get('instructions', 1) - 1:+8.1%}"
        print(line)
    if arguments.save:
        BASELINE.write_text(json.dumps({"toolchain": toolchain(), "ratios": ratios}, indent=2) + "\n")
    elif baseline["toolchain"] != toolchain():
        print(f"SKIPPED: the check of the counts, since the baseline is for {baseline['toolchain']}")
    elif faults:
        sys.exit("\n".join(["These have grown. If that is meant, run this again with --save.", *faults]))


if __name__ == "__main__":
    main()
