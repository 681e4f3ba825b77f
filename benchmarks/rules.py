"""What `optimize --method hybrid` learns with no LLM, on the files of benchmarks.reviewer.

python -m benchmarks.rules FOLDER [--files A B]

Each cell is a held-out error as a share of that with --holidays none and no rule.
"""

import argparse
import logging
from pathlib import Path

import agentsf
from benchmarks.reviewer import CASES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", nargs="*", choices=CASES, default=list(CASES))
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    print(f"{'':10} default  learned  windows  rules")
    for name in args.files:
        case = CASES[name]
        none, auto = (
            agentsf.optimize(args.folder / case.file, case.horizon, method="hybrid", target=case.target, holidays=how)
            for how in ("none", "auto")
        )
        held, plain = auto.held_out, none.held_out.starting_error
        rules = "; ".join(f"{rule.name} {rule.size}" for rule in auto.rules)
        print(
            f"{name:10} {held.starting_error / plain:7.3f} {held.error / plain:8.3f} {held.windows:8}  {rules}",
            flush=True,
        )


if __name__ == "__main__":
    main()
