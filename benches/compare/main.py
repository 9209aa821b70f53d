"""Compares orcsieve's reader with its peers on two threads, and prints the figures as Markdown.

Tables are made in DATA unless they are there. Every run builds all columns of the matching rows, from a
warm page cache, in a process that has already run a query. A time is the median of three runs (nine for
orcsieve, or five on dense queries), but a peer runs once if it takes 1.5 times as long as the fastest so far,
or as the goal asks. Bytes are `rchar`, which misses the reads of ClickHouse and of ORC C++.
"""

import argparse
import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import chart
import tables
from worker import Run, Worker, median

HERE = Path(__file__).parent
PARTS = ["flows", "lineitem", "selectivity", "scaling"]

# The least lead over the fastest peer that we accept. The output marks one that is missed.
TARGETS = {"like": 25, "in_file": 25, "no_match": 25, "in20": 4, "rare_port": 4, "scattered_0.1pct": 2}
TARGETS_DENSE = {"scattered_10pct": 1.7, "all_rows": 1.5, "no_filter": 1.5}
GOALS: dict[str, float] = {**TARGETS, **TARGETS_DENSE, "q6": 1.7, "comment": 2}

# Peers that cannot filter are timed without the filter, and count where most chunks hold a match.
UNFILTERED = ["orc-c++", "orc-rust"]
DENSE = {"scattered_0.1pct", *TARGETS_DENSE, "q6", "comment"}


def print_table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    names = list(header)
    print(f"\n### {title}\n")
    for cells in (names, ["---"] * len(names), *rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


class Bench:
    def __init__(self, data: Path, binary: Path, stack: ExitStack) -> None:
        self.data, self.binary = data, binary
        python = [sys.executable, str(HERE / "peers.py")]
        self.peers = {
            name: stack.enter_context(Worker(python)) for name in ("clickhouse", "orc-c++", "spark")
        }
        self.peers["spark-lazy"] = self.peers["spark"]
        self.peers["orc-rust"] = self.peers["decompression"] = stack.enter_context(Worker([str(binary)]))

    def ours(self, file: Path, where: str | None, *variants: tuple[str, int], runs: int = 9) -> list[Run]:
        """Each (engine, threads) in turn, again and again, so that all meet the same machine."""
        with ExitStack() as stack:
            workers = [(stack.enter_context(Worker([str(self.binary)])), *variant) for variant in variants]
            rounds = [
                [own.run(engine, file, where, threads=n) for own, engine, n in workers]
                for _ in range(runs + 1)
            ]
        return [median(list(each[1:])) for each in zip(*rounds, strict=True)]

    def peer(
        self, name: str, file: Path, where: str | None, rows: int | None, best_seconds: float = 1e9
    ) -> Run:
        worker = self.peers[name]
        counted = worker.run(name, file, where, count=True).rows
        if rows is not None and counted != rows:
            raise SystemExit(f"{name} finds {counted} rows and orcsieve {rows}: {where}")
        runs = [worker.run(name, file, where)]
        if runs[0].seconds < 1.5 * best_seconds:
            runs += [worker.run(name, file, where) for _ in range(2)]
        return median(runs)

    def compare(self, file: Path, queries: dict[str, str | None], warm_up: str | None) -> None:
        for name in ("spark", "spark-lazy"):
            self.peers[name].run(name, file, warm_up)
        all_rows = self.ours(file, None, ("orcsieve", 2), runs=1)[0].rows
        unfiltered = {name: self.peer(name, file, None, all_rows) for name in UNFILTERED}
        limit = self.peer("decompression", file, None, None)
        results: dict[str, dict[str, Run]] = {}
        for query, where in queries.items():
            local, remote = self.ours(
                file, where, ("orcsieve", 2), ("orcsieve-remote", 2), runs=5 if query in DENSE else 9
            )
            peers = dict(unfiltered) if query in DENSE else {}
            lazy_first = query in ("in20", "rare_port") or query.startswith("lookup")
            for name in (
                ["spark-lazy", "clickhouse", "spark"] if lazy_first else ["clickhouse", "spark-lazy", "spark"]
            ):
                best_seconds = min(
                    [local.seconds * GOALS.get(query, 1), *(run.seconds for run in peers.values())]
                )
                peers[name] = self.peer(name, file, where, local.rows, best_seconds)
            results[query] = {"orcsieve": local, "orcsieve, object-store settings": remote, **peers}

        names = ["spark", "spark-lazy", "clickhouse", *UNFILTERED]
        times, costs = [], []
        for query, runs in results.items():
            own = runs["orcsieve"]
            lead = min(runs[name].seconds for name in names if name in runs) / own.seconds
            goal = GOALS.get(query, 1)
            seconds = [f"{runs[name].seconds:.3g}" if name in runs else "" for name in ["orcsieve", *names]]
            times.append(
                [query, f"{own.rows:,}", *seconds, f"{lead:.1f}x", f"{goal}x" + ", missed" * (lead < goal)]
            )
            cost = {
                name: f"{r.megabytes:.1f} / {r.requests} / {r.peak_megabytes:.0f}" for name, r in runs.items()
            }
            costs.append(
                [
                    query,
                    *(cost.get(name, "") for name in ["orcsieve", "orcsieve, object-store settings", *names]),
                ]
            )
        title = f"{file.name}: seconds (decompression alone: {limit.seconds:.3g})"
        print_table(title, ["query", "rows", "orcsieve", *names, "lead", "goal"], times)
        print_table(
            f"{file.name}: MB read / read calls / peak MB",
            ["query", "orcsieve", "object-store settings", *names],
            costs,
        )

    def flows(self, codecs: list[str]) -> None:
        for codec in codecs:
            file = tables.flows(self.data, codec)
            self.compare(file, tables.flows_queries(file), "bucket < 100")

    def lineitem(self, codecs: list[str]) -> None:
        for codec in codecs:
            file = tables.lineitem(
                self.data, codec, lambda text: self.peers["orc-rust"].run("lineitem", text, None)
            )
            self.compare(file, tables.LINEITEM_QUERIES, "l_quantity < 3")

    def selectivity(self, picture: Path) -> None:
        file, buckets = (
            tables.flows(self.data, "zstd"),
            [1, 10, 100, 300, 500, 700, 900, 950, 960, 990, 999, 1000],
        )
        # No row has 500.5, and no statistics can tell.
        filters = ["bucket + 0 = 500.5", *(f"bucket < {below}" for below in buckets)]
        percents = [0.0, *(below / 10 for below in buckets)]
        pairs = [
            self.ours(file, where, ("orcsieve", 2), ("orcsieve-then-filter", 2), runs=5) for where in filters
        ]
        if any(pushed.rows != after.rows for pushed, after in pairs):
            raise SystemExit("a filtered scan differs from a scan that is filtered afterwards")
        seconds = {
            "orcsieve": [pushed.seconds for pushed, _ in pairs],
            "orcsieve, then the filter": [after.seconds for _, after in pairs],
            "ClickHouse": [
                self.peer("clickhouse", file, where, pair[0].rows, 0).seconds
                for where, pair in zip(filters, pairs, strict=True)
            ],
        }
        rows = [
            [f"{p:g}", *(f"{t:.3g}" for t in times), f"{times[0] / times[1]:.2f}"]
            for p, *times in zip(percents, *seconds.values(), strict=True)
        ]
        print_table(
            f"{file.name}: seconds by selectivity",
            ["% that pass", *seconds, "filtered / filtered afterwards"],
            rows,
        )
        chart.draw(picture, percents, seconds, f"SELECT * on {file.name}, two threads")

    def scaling(self) -> None:
        file = tables.flows(self.data, "zstd")
        one_stripe, tenfold = tables.flows(self.data, "zstd", one_stripe=True), self.data / "flows-tenfold"
        tenfold.mkdir(exist_ok=True)
        for link in (tenfold / f"part-{n}.orc" for n in range(10)):
            if not link.exists():
                link.hardlink_to(file)
        rows, queries = [], tables.flows_queries(file)
        for query in ("like", "scattered_10pct", "no_filter"):
            where, runs = queries[query], 15 if query == "like" else 5
            pairs = [
                self.ours(own, where, ("orcsieve", 1), ("orcsieve", 2), runs=runs)
                for own in (file, one_stripe)
            ]
            once, (ten,) = pairs[0][1], self.ours(tenfold, where, ("orcsieve", 2), runs=2)
            gains = [f"{one.seconds / two.seconds:.2f}x" for one, two in pairs]
            rows.append(
                [
                    query,
                    *gains,
                    f"{ten.seconds / once.seconds:.1f}x",
                    f"{once.peak_megabytes:.0f} / {ten.peak_megabytes:.0f}",
                ]
            )
        header = [
            "query",
            "two threads against one",
            "on one stripe",
            "time for ten files",
            "peak MB, one file / ten",
        ]
        print_table(f"{file.name}: scaling", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path, help="bench-worker, built for release")
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--codecs", nargs="+", choices=["zstd", "zlib", "snappy"], default=["zstd"])
    args = parser.parse_args()
    args.data.mkdir(parents=True, exist_ok=True)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with ExitStack() as stack:
        bench = Bench(args.data.resolve(), args.binary.resolve(), stack)
        parts = [
            lambda: bench.flows(args.codecs),
            lambda: bench.lineitem(args.codecs),
            lambda: bench.selectivity(args.data / "selectivity.svg"),
            bench.scaling,
        ]
        for name, part in zip(PARTS, parts, strict=True):
            if name in args.only:
                part()


if __name__ == "__main__":
    main()
