"""Races edgewise against the peers in this environment, and keeps the results as JSON.

Each peer needs its own PyTorch, so run it once in each environment, into one folder. `report.py`
then makes the tables. A plug-in is a Python file whose `add_peers(case)` may add to `case.peers`.
"""

import argparse
import dataclasses
import json
import re
import runpy
import sys
from pathlib import Path

from edgewise import _core
from edgewise.bench.case import Arrays
from edgewise.bench.limits import measure_limits
from edgewise.bench.timing import measure, result_of
from suites import SUITES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--data", type=Path, default=Path("data"), help="the folder of data sets")
    parser.add_argument("--results", type=Path, default=Path("build/race"))
    parser.add_argument("--device", default="cpu", help="a PyTorch device, or numpy")
    parser.add_argument("--seconds", type=float, default=0.15, help="timing for each contender")
    parser.add_argument("--only", default="", help="a pattern that a case's line must match")
    parser.add_argument("--plug-in", type=Path)
    args = parser.parse_args()

    arrays = Arrays(None if args.device == "numpy" else args.device)
    limits = measure_limits(arrays)
    add_peers = runpy.run_path(str(args.plug_in))["add_peers"] if args.plug_in else None
    args.results.mkdir(parents=True, exist_ok=True)
    for suite in args.suites:
        results = []
        for graph, width, case in SUITES[suite](args.data, arrays):
            label = f"{graph} {width} {case.operation}{' + backward' * bool(case.gradients)}"
            if not re.search(args.only, label):
                continue
            if add_peers:
                # Cases that vary one another share their peers.
                case = dataclasses.replace(case, peers=dict(case.peers))
                add_peers(case)
            if not case.peers:
                continue
            result = result_of(
                case, suite, graph, width, measure(case, arrays, args.seconds), limits
            )
            best = min(result.peers_ms, key=result.peers_ms.__getitem__)
            print(
                f"{label:66} {result.ms:9.3f} ms {result.speedup:6.2f}x "
                f"{best:14} {result.share_of_limit:4.0%}",
                flush=True,
            )
            results.append(dataclasses.asdict(result))
        if not args.only:
            setting = {"device": args.device, "threads": _core.default_threads()}
            report = {**setting, "limits": dataclasses.asdict(limits), "results": results}
            name = [suite, Path(sys.prefix).name.lstrip("."), *map(str, setting.values())]
            (args.results / f"{'-'.join(name)}.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main()
