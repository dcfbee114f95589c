"""Runs the families' cases with a progress display, and reports them."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from edgewise import _core
from edgewise.bench import matmul, rspmm, scatter, spgemm, spmm
from edgewise.bench.case import Arrays, Case
from edgewise.bench.graphs import Dataset
from edgewise.bench.limits import Limits
from edgewise.bench.timing import Result, measure, result_of

Family = Callable[[Dataset, int, Arrays], Iterable[Case]]
FAMILIES: dict[str, Family] = {
    "rspmm": rspmm.cases,
    "scatter": scatter.cases,
    "spmm": spmm.cases,
    "matmul": matmul.cases,
    "spgemm": spgemm.cases,
}


def widths_for(family: str, widths: Sequence[int]) -> Sequence[int]:
    """A sparse product has no width."""
    return [1] if family == "spgemm" else widths


def run(
    families: dict[str, Family],
    data: Dataset,
    widths: Sequence[int],
    arrays: Arrays,
    limits: Limits,
    seconds: float,
) -> Iterator[Result]:
    console = Console(stderr=True, markup=False, highlight=False)
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    # Redrawing on a timer would take a core from the code being timed.
    with Progress(
        *columns,
        console=console,
        transient=True,
        auto_refresh=False,
        disable=not console.is_terminal,
    ) as progress:
        task = progress.add_task("")
        for family, cases in families.items():
            for width in widths_for(family, widths):
                for case in cases(data, width, arrays):
                    label = f"{case.operation}{' + backward' * bool(case.gradients)}, width {width}"
                    progress.update(task, description=label, refresh=True)
                    if not console.is_terminal:
                        console.print(label)
                    times = measure(case, arrays, seconds)
                    yield result_of(case, family, data.name, width, times, limits)


def as_json(
    data: Dataset, arrays: Arrays, limits: Limits, results: Sequence[Result]
) -> dict[str, Any]:
    return {
        "graph": {
            "name": data.name,
            "nodes": data.num_dst,
            "edges": data.num_edges,
            "types": data.num_types,
        },
        "machine": {
            "device": arrays.device or "cpu",
            "simd": _core.simd_target(),
            "threads": _core.default_threads(),
            **dataclasses.asdict(limits),
        },
        "results": [{**dataclasses.asdict(r), "speedup": r.speedup} for r in results],
    }


def _ms(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(data: Dataset, arrays: Arrays, limits: Limits, results: Sequence[Result]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    name = "".join(c if c.isprintable() else "?" for c in data.name)
    types = f", {data.num_types:,} edge types" if data.num_types else ""
    console.print(f"{name}: {data.num_dst:,} nodes, {data.num_edges:,} edges{types}")
    place = (
        arrays.device
        if arrays.device not in (None, "cpu")
        else f"{_core.simd_target()}, {_core.default_threads()} threads"
    )
    console.print(
        f"{place}: measured {limits.bytes_per_second / 1e9:.1f} GB/s "
        f"and {limits.flops_per_second / 1e9:.0f} GFLOP/s"
    )
    table = Table("operation", box=box.SIMPLE_HEAD, pad_edge=False)
    for title in ("width", "ours, ms", "peers, ms", "ratio", "of limit"):
        table.add_column(title, justify="right")
    for r in results:
        peers = "\n".join(
            f"{peer} {_ms(ms)}" for peer, ms in sorted(r.peers_ms.items(), key=lambda p: p[1])
        )
        table.add_row(
            r.operation + " + backward" * r.backward,
            str(r.width),
            _ms(r.ms),
            peers,
            Text(f"{r.speedup:.1f}x", style="green" if r.speedup >= 1 else "red"),
            f"{r.share_of_limit:.0%}",
        )
    console.print(table)
    console.print("Every result matched every peer's. The ratio is to the fastest peer.")
