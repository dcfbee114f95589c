"""Races whole layers and models against PyTorch Geometric: a training step's time and peak memory.

Each contender runs in a process of its own, so that its peak memory can be read.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import edgewise.compat
import edgewise.nn
import suites
import torch

CONTENDERS = {
    "RGCNConv": ["edgewise", "pyg", "pyg with segment_matmul"],
    "GATConv": ["edgewise", "pyg", "pyg compiled"],
    **{name: ["edgewise", "pyg"] for name in ("GCN", "GraphSAGE", "GAT", "PNA")},
}


def build(
    name: str, contender: str, folder: Path
) -> tuple[torch.nn.Module, tuple[torch.Tensor, ...]]:
    if contender == "edgewise" and not name.endswith("Conv"):
        edgewise.compat.install(pyg=True)
    import torch_geometric as pyg

    data = suites.load(folder, "FB15k-237" if name == "RGCNConv" else "Slashdot")
    torch.manual_seed(0)
    edges = torch.stack([torch.from_numpy(data.src), torch.from_numpy(data.dst)])
    inputs = (torch.randn(data.num_dst, 64, requires_grad=True), edges)
    if name == "PNA":
        options = {
            "aggregators": ["mean", "max", "min", "std"],
            "scalers": ["identity"],
            "deg": edges[1].bincount().bincount(),
        }
        return pyg.nn.PNA(64, 32, 2, **options), inputs
    if not name.endswith("Conv"):
        return getattr(pyg.nn, name)(64, 64, 2, **({"heads": 8} if name == "GAT" else {})), inputs

    sizes = (64, 64, data.num_types) if name == "RGCNConv" else (64, 8, 8)
    inputs += (torch.from_numpy(data.types),) if name == "RGCNConv" else ()
    layer = getattr(pyg.nn, name)(*sizes)
    pyg.backend.use_segment_matmul = contender.endswith("segment_matmul")
    if contender == "edgewise":
        ours = getattr(edgewise.nn, name)(*sizes)
        ours.load_state_dict(layer.state_dict())
        return ours, inputs
    return torch.compile(layer) if contender.endswith("compiled") else layer, inputs


def peak_mib() -> int:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) >> 10


def measure(name: str, contender: str, folder: Path) -> dict[str, float]:
    model, inputs = build(name, contender, folder)
    # Resets the peak, which reading the data has raised.
    Path("/proc/self/clear_refs").write_text("5")
    before, times = peak_mib(), []
    while len(times) < 2 or (len(times) < 6 and sum(times[1:]) < 2):
        start = time.perf_counter()
        loss = model(*inputs).square().mean()
        loss.backward()
        times.append(time.perf_counter() - start)
    return {"ms": 1e3 * min(times), "mib": peak_mib() - before, "loss": loss.item()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CONTENDERS))
    parser.add_argument("--data", type=Path, default=Path("data"), help="the folder of data sets")
    parser.add_argument("--contender", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.contender:
        print(json.dumps(measure(args.names[0], args.contender, args.data)))
        return
    for name in args.names:
        for contender in CONTENDERS[name]:
            command = [
                sys.executable,
                __file__,
                name,
                "--data",
                args.data,
                "--contender",
                contender,
            ]
            result = json.loads(subprocess.check_output(command))
            print(
                f"{name:10} {contender:24} {result['ms']:7.0f} ms "
                f"{result['mib']:6} MiB  loss {result['loss']:.6g}",
                flush=True,
            )


if __name__ == "__main__":
    main()
