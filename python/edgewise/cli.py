"""The `edgewise` command."""

import argparse
import importlib.util
import json
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

import edgewise
from edgewise import _core
from edgewise.compat import install


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def _device(args: argparse.Namespace) -> str | None:
    """The PyTorch device to run on, or None for NumPy."""
    if args.numpy or importlib.util.find_spec("torch") is None:
        if args.device != "cpu":
            sys.exit(f"edgewise: --device {args.device} needs PyTorch")
        return None
    if args.device != "cpu" and not importlib.import_module("torch").cuda.is_available():
        sys.exit(f"edgewise: --device {args.device}: PyTorch finds no GPU")
    return str(args.device)


def _bench(args: argparse.Namespace) -> None:
    from edgewise.bench import files, graphs, run
    from edgewise.bench.case import Arrays
    from edgewise.bench.limits import measure_limits
    from edgewise.bench.timing import MismatchError

    if unknown := set(args.only or ()) - set(run.FAMILIES):
        sys.exit(f"edgewise: --only takes {', '.join(run.FAMILIES)}, not {', '.join(unknown)}")
    families = {name: run.FAMILIES[name] for name in args.only or run.FAMILIES}
    try:
        data = files.load(args.file, args.columns) if args.file else graphs.knowledge_graph()
        arrays = Arrays(_device(args))
        limits = measure_limits(arrays)
        results = list(run.run(families, data, args.widths, arrays, limits, args.seconds))
    except (files.FileError, MismatchError) as error:
        sys.exit(f"edgewise: {error}")
    if args.json:
        print(json.dumps(run.as_json(data, arrays, limits, results), indent=2))
    else:
        run.print_table(data, arrays, limits, results)


def _check(args: argparse.Namespace) -> None:
    from edgewise.bench import check
    from edgewise.bench.case import Arrays

    if not check.run(Arrays(_device(args))):
        sys.exit(1)


def _info(args: argparse.Namespace) -> None:
    print(f"edgewise {edgewise.__version__}")
    print(f"SIMD target: {_core.simd_target()}")
    print(f"threads: {_core.default_threads()}")
    print(f"GPU backends: {', '.join(_core.gpu_backends()) or 'none'}")


def _run(args: argparse.Namespace) -> None:
    if not args.script.exists():
        sys.exit(f"edgewise: {args.script}: no such file")
    install(pyg=not args.no_pyg)
    sys.argv = [str(args.script), *args.arguments]
    sys.path.insert(0, str(args.script.resolve().parent))
    runpy.run_path(str(args.script), run_name="__main__")


def _add_device_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="cpu", help="cpu, or a PyTorch GPU such as cuda")
    parser.add_argument("--numpy", action="store_true", help="use NumPy even if PyTorch is there")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="edgewise", description=edgewise.__doc__)
    parser.add_argument("--version", action="version", version=edgewise.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    bench = commands.add_parser("bench", help="check and time every operation beside its peers")
    bench.set_defaults(command=_bench)
    bench.add_argument(
        "file",
        nargs="?",
        type=Path,
        help="triples, an edge list or a Matrix Market file, perhaps gzipped; "
        "by default a generated knowledge graph",
    )
    bench.add_argument("--columns", help="what the columns hold, such as head,tail,relation")
    bench.add_argument("--widths", type=_positive, nargs="+", default=[64], metavar="WIDTH")
    bench.add_argument("--only", nargs="+", metavar="FAMILY", help="such as rspmm")
    bench.add_argument("--seconds", type=float, default=0.3, help="timing for each contender")
    bench.add_argument("--json", action="store_true", help="print JSON in place of the table")
    _add_device_options(bench)

    check = commands.add_parser("check", help="compare every operation with an independent result")
    check.set_defaults(command=_check)
    _add_device_options(check)

    info = commands.add_parser("info", help="print the SIMD target, threads and GPU backends")
    info.set_defaults(command=_info)

    run = commands.add_parser("run", help="run an unchanged program with the drop-ins in place")
    run.set_defaults(command=_run)
    run.add_argument("--no-pyg", action="store_true", help="leave PyG's scatter and softmax alone")
    run.add_argument("script", type=Path)
    run.add_argument("arguments", nargs=argparse.REMAINDER)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    args.command(args)
