"""`edgewise check`: every case at awkward sizes and in every dtype, against a peer in float64."""

import dataclasses
import itertools
from typing import Any

from edgewise._arrays import framework_of
from edgewise.bench import graphs
from edgewise.bench.case import Arrays, Case
from edgewise.bench.run import FAMILIES, widths_for
from edgewise.bench.timing import MismatchError, require_close, runner

_TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-4, "float64": 1e-10}
_WIDTHS = (1, 7, 64, 130)


def _cast(case: Case, dtype: str) -> Case:
    return dataclasses.replace(case, inputs=[framework_of(x).cast(x, dtype) for x in case.inputs])


def _compare(case: Case, dtype: str, arrays: Arrays) -> None:
    case = _cast(case, dtype)
    upstream: list[Any] = []
    ours = runner(case, case.ours, arrays, upstream)()
    peer = next(iter(case.peers.values()))
    theirs = runner(_cast(case, "float64"), peer, arrays, upstream)()
    require_close(f"{case.operation} in {dtype}", ours, theirs, _TOLERANCES[dtype])


def run(arrays: Arrays) -> bool:
    """Prints a line for each family and each failure, and returns whether all agreed."""
    datasets = graphs.knowledge_graph(300, 5, 700), graphs.power_law("hubs", 500, 6000, 2.0)
    failures = 0
    for family, cases in FAMILIES.items():
        compared = 0
        for data, width in itertools.product(datasets, widths_for(family, _WIDTHS)):
            for case in cases(data, width, arrays):
                for dtype in _TOLERANCES if arrays.torch else ("float16", "float32", "float64"):
                    # Rounding to 16 bits makes ties, whose gradient each library shares its way.
                    if "16" in dtype and (case.gradients or family == "spgemm"):
                        continue
                    compared += 1
                    try:
                        _compare(case, dtype, arrays)
                    except MismatchError as error:
                        failures += 1
                        print(f"FAILED on the {data.name} graph at width {width}: {error}")
        print(f"{family}: {compared} results compared on {arrays.device or 'cpu'}")
    print(f"{failures} differed." if failures else "All agreed.")
    return failures == 0
