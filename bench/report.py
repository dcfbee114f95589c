"""Writes the tables of docs/performance.md, and the README's chart, from the results of
race.py and of `make bench-cpp`.

A case that ran in several environments counts with its lowest ratio.
"""

import argparse
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

DOCS = Path(__file__).parents[1] / "docs"
CHARTED = {
    "rspmm": "Relational SpMM",
    "scatter": "Scatter, segment, softmax",
    "spmm": "g-SpMM and g-SDDMM",
    "matmul": "Typed matrix products",
    "spgemm": "SpGEMM",
}
DROP_INS = {
    "sweep_rspmm_ultra": "ULTRA drop-in",
    "sweep_scatter": "torch_scatter drop-in",
    "sweep_scatter_forms": "torch_scatter drop-in",
}
Result = dict[str, Any]


def rated(result: Result) -> Result:
    result["peer"], result["peer_ms"] = min(result["peers_ms"].items(), key=lambda p: p[1])
    result["ratio"] = result["peer_ms"] / result["ms"]
    result["name"] = result["operation"] + " + backward" * result.get("backward", False)
    return result


def interface_of(suite: str, report: Any, result: Result) -> str:
    """How a case of a sweep called edgewise."""
    if report["device"] == "numpy" or suite == "sweep_spgemm":
        name = "NumPy or SciPy"
    elif suite == "sweep_spmm" and "dgl" in result["peers_ms"]:
        name = "DGL drop-in"
    else:
        name = DROP_INS.get(suite, "PyTorch")
    return name + ", one thread" * (report["threads"] == 1)


def lines_of(path: Path) -> list[Result]:
    return list(map(json.loads, path.read_text().splitlines()))


def read(folder: Path) -> dict[str, list[Result]]:
    suites: dict[str, dict[Any, Result]] = defaultdict(dict)
    for path in sorted(folder.glob("*.json")):
        report = json.loads(path.read_text())
        for result in map(rated, report["results"]):
            suite, _, family = result["family"].partition("sweep_")
            if family:
                result["row"] = (
                    CHARTED[family.split("_")[0]],
                    interface_of(result["family"], report, result),
                )
            known = suites[suite or "sweep"]
            key = result["graph"], result["width"], result["name"], result.get("row")
            known[key] = min(known.get(key, result), result, key=lambda r: r["ratio"])
    native = {path.stem: lines_of(path) for path in folder.glob("*.jsonl")}
    for result in native.get("cpp_speed", []):
        rated(result)
    return {suite: list(known.values()) for suite, known in suites.items()} | native


def mean(results: list[Result]) -> float:
    return geometric_mean(result["ratio"] for result in results)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def table(titles: str, rows: Iterable[Iterable[Any]]) -> str:
    lines = [titles.split(", "), ["---"] * len(titles.split(", ")), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def by_case(results: list[Result]) -> str:
    rows = [
        [
            r["graph"],
            r["name"] + f", width {r['width']}" * (r["width"] > 1),
            number(r["ms"]),
            f"{r['peer']} {number(r['peer_ms'])}",
            number(r["ratio"]),
        ]
        for r in results
    ]
    return table("Input, Operation, Ours in ms, Best peer in ms, Ratio", rows)


def grouped(results: list[Result], key: str) -> dict[Any, list[Result]]:
    groups: dict[Any, list[Result]] = defaultdict(list)
    for result in results:
        groups[result[key]].append(result)
    return groups


def lowest(results: list[Result], with_name: bool = False) -> str:
    worst = min(results, key=lambda r: r["ratio"])
    has_width = worst["operation"] not in ("spgemm", "top 10", "reused plan")
    where = [worst["name"]] * with_name + [worst["graph"]] + [f"width {worst['width']}"] * has_width
    return f"{number(worst['ratio'])} ({', '.join(where)}; {worst['peer']})"


def by_operation(results: list[Result]) -> str:
    rows = [
        [name, len(own), number(mean(own)), number(max(r["ratio"] for r in own)), lowest(own)]
        for name, own in [*grouped(results, "name").items(), ("**All**", results)]
    ]
    return table("Operation, Cases, Mean ratio, Highest, Lowest", rows)


def by_interface(results: list[Result]) -> str:
    rows = [
        [
            *row,
            len(own),
            number(mean(own)),
            sum(r["ratio"] < 1 for r in own),
            lowest(own, with_name=True),
        ]
        for row, own in [*sorted(grouped(results, "row").items()), (("**All**", ""), results)]
    ]
    return table("Family, Interface, Cases, Mean ratio, Below 1, Lowest", rows)


def by_growth(results: list[Result]) -> str:
    def span(values: Iterable[float]) -> str:
        ordered = sorted(values)
        return " to ".join(dict.fromkeys(map(number, ordered[:1] + ordered[-1:]))) or "none"

    # Scratch of under a megabyte belongs to the threads, not to the input.
    rows = [
        [
            name,
            span(r["seconds"][1] / r["seconds"][0] for r in own),
            span(r["bytes"][1] / r["bytes"][0] for r in own if r["bytes"][1] > 1e6),
            f"{max(r['serial_share'] for r in own):.1%}",
            span(r["speedup"] for r in own),
        ]
        for name, own in grouped(results, "operation").items()
    ]
    return table(
        "Operation, Growth in time, Growth in scratch, Top serial share, Speed-up on 64 threads",
        rows,
    )


TABLES = {
    "cases": by_case,
    "summary": by_operation,
    "interfaces": by_interface,
    "growth": by_growth,
}


def chart(suites: dict[str, list[Result]]) -> str:
    """Bars for the means, on a log scale from 0.25 to 128."""

    def x_of(ratio: float) -> int:
        return round(200 + 50 * (math.log2(min(max(ratio, 0.25), 128)) + 2))

    parts = ['<rect width="680" height="230" fill="white"/>']
    for tick in (0.25, 1, 4, 16, 64):
        parts.append(f'<path d="M{x_of(tick)} 34V200" stroke="{"#333" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x_of(tick)}" y="218" text-anchor="middle">{tick}x</text>')
    parts.append(
        '<text x="10" y="20">Speed-up over the best peer: geometric mean, and every case</text>'
    )
    for row, (suite, title) in enumerate(CHARTED.items()):
        y, ratio = 52 + 32 * row, mean(suites[suite])
        parts.append(f'<text x="10" y="{y + 5}">{title}</text>')
        parts.append(
            f'<rect x="{x_of(1)}" y="{y - 11}" width="{x_of(ratio) - x_of(1)}" '
            'height="16" fill="#2b6cb0"/>'
        )
        parts.append(f'<text x="{x_of(ratio) + 5}" y="{y + 2}">{ratio:.1f}x</text>')
        parts += [
            f'<circle cx="{x_of(r["ratio"])}" cy="{y + 11}" r="2" opacity=".4"/>'
            for r in suites[suite]
        ]
    head = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 230" font-family="sans-serif"'
    return f'<svg {head} font-size="13" width="680">{"".join(parts)}</svg>\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=Path("build/race"))
    suites = read(parser.parse_args().results)

    def filled(match: re.Match[str]) -> str:
        if match[2] not in suites:
            return match[0]
        return match[1] + TABLES[match[3]](suites[match[2]]) + match[4]

    page = DOCS / "performance.md"
    page.write_text(
        re.sub(r"(?s)(<!-- (\w+) (\w+) -->\n).*?(<!-- end -->)", filled, page.read_text())
    )
    if CHARTED.keys() <= suites.keys():
        (DOCS / "speedups.svg").write_text(chart(suites))


if __name__ == "__main__":
    main()
