"""A class of 100 on one server: 96 move sliders, two play optimization runs, two upload tables.

A third of the sliders are on the gradients page, and ask the server. The rest are live, and wait
for nothing once their page is open. The peer is a visitor who makes such moves and uploads alone.

It fails if a page raises, if anyone is sent another's data, or if anyone's numbers differ from
those that they would get alone.
"""

import asyncio
import re
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import psutil

from benchmarks.harness import parser_for, record
from benchmarks.servers import serving
from benchmarks.visitor import Visitor
from hdgp_core.lab.runs import Run, RunSetup
from hdgp_core.lab.sample_tables import friedman

PAGES = ("gradients", "start", "bounds")
SLIDER, STOPS = "Largest dimension", np.arange(100, 2001, 50)
THINKING_SECONDS, TICK_SECONDS = (2, 6), 0.5
PLAYERS, UPLOADERS, ALONE_MOVES, ALONE_UPLOADS = 2, 2, 60, 3
RUN_QUERY = "problem=Hartmann6 in 300&arm_a=HDGP's default&arm_count=1&run_seed={}"
OTHER_PAGES = (("optimization", RUN_QUERY.format(PLAYERS)), ("table", ""))


@dataclass
class Lesson:
    address: str
    seconds: float
    openings: list[float] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)  # of the moves that ask the server
    live_moves: int = 0
    upload_waits: list[float] = field(default_factory=list)
    charts: list[tuple[float, str]] = field(default_factory=list)  # a stop, and what it gave
    frames: set[tuple[str, int]] = field(default_factory=set)  # a page, and its frames' hash
    runs: list[tuple[int, int, str]] = field(default_factory=list)  # seed, step, best value
    ends: float = 0.0

    async def slide(self, number: int) -> None:
        page, rng = PAGES[number % len(PAGES)], np.random.default_rng(number)
        await asyncio.sleep(rng.uniform(0, self.seconds / 5))  # they do not all arrive at once
        began = time.perf_counter()
        async with Visitor.at(self.address, page) as visitor:
            self.openings.append(time.perf_counter() - began)
            self.frames.add((page, _frames_of(visitor)))
            while True:
                await asyncio.sleep(min(rng.uniform(*THINKING_SECONDS), self.seconds))
                if page == "gradients":
                    self.waits.append(await visitor.slide(SLIDER, stop := float(rng.choice(STOPS))))
                    self.charts.append((stop, visitor.shown("plotly_chart")[0].spec))
                else:
                    self.live_moves += 1
                if time.monotonic() > self.ends:
                    break
        assert b"secret" not in visitor.received

    async def play(self, seed: int) -> None:
        async with Visitor.at(self.address, "optimization", RUN_QUERY.format(seed)) as visitor:
            await visitor.click("Play")
            while True:
                await asyncio.sleep(TICK_SECONDS)
                await visitor.run(visitor.timer)
                if time.monotonic() > self.ends:
                    break
        text = " ".join(each.body for each in visitor.shown("markdown"))
        step, best = re.findall(r"step (\d+): the best of \d+ values is \*\*(.*?)\*\*", text)[-1]
        self.runs.append((seed, int(step), best))
        assert b"secret" not in visitor.received

    async def upload(self, number: int, rows: int) -> None:
        """A new table each time that the last one's analysis is done."""
        rng, mark = np.random.default_rng(number), f"secret{number}"
        async with Visitor.at(self.address, "table") as visitor:
            while True:
                content = _table(rng, rows, mark)
                self.upload_waits.append(await visitor.upload("Upload", f"{mark}.csv", content))
                assert visitor.shown("plotly_chart") and mark.encode() in visitor.received
                if time.monotonic() > self.ends:
                    break
        assert set(re.findall(rb"secret\d", bytes(visitor.received))) == {mark.encode()}


def _table(rng: np.random.Generator, rows: int, mark: str) -> bytes:
    X = rng.random((rows, 8))
    frame = pd.DataFrame(X).add_prefix(mark).assign(y=friedman(X) + rng.normal(size=rows))
    return frame.to_csv(index=False).encode()


def _frames_of(visitor: Visitor) -> int:
    return hash(tuple(each.json for each in visitor.shown("bidi_component")))


async def _teach(lesson: Lesson, server: int, sliders: int, rows: int) -> list[float]:
    """Returns the server's memory in megabytes, once a second."""
    # The lecturer came first, and opened each page.
    for page, query in (*((page, "") for page in PAGES[:sliders]), *OTHER_PAGES):
        async with Visitor.at(lesson.address, page, query):
            lesson.ends = time.monotonic() + lesson.seconds
    memory = []
    everyone = asyncio.gather(
        *map(lesson.slide, range(sliders)),
        *map(lesson.play, range(PLAYERS)),
        *(lesson.upload(number, rows) for number in range(UPLOADERS)),
    )
    process = psutil.Process(server)
    while not everyone.done():
        memory.append(sum(each.memory_info().rss for each in (process, *process.children())) / 1e6)
        await asyncio.wait([everyone], timeout=1)
    await everyone
    return memory


async def _alone(lesson: Lesson, address: str) -> list[float]:
    """The class's last moves again, on a fresh server. Returns their waits, once it is warm."""
    for page, frames in lesson.frames:
        async with Visitor.at(address, page) as visitor:
            assert _frames_of(visitor) == frames, page
    moves = lesson.charts[-ALONE_MOVES:]
    async with Visitor.at(address, "gradients") as visitor:
        for stop, chart in moves:
            await visitor.slide(SLIDER, stop)
            assert visitor.shown("plotly_chart")[0].spec == chart
        return [await visitor.slide(SLIDER, stop) for stop, _ in moves]


async def _uploads_alone(address: str, rows: int, count: int) -> list[float]:
    """The first uploader's tables again. The first upload only warms the server."""
    rng = np.random.default_rng(0)
    async with Visitor.at(address, "table") as visitor:
        tables = [_table(rng, rows, "secret0") for _ in range(1 + count)]
        return [await visitor.upload("Upload", "secret0.csv", each) for each in tables][1:]


def _recheck_runs(lesson: Lesson) -> None:
    for seed, steps, best in lesson.runs:
        run = Run.begin(RunSetup("hartmann6-in-300", seed), {})
        for _ in range(steps):
            run = run.advanced()
        assert f"{run.steps[-1].best:.4g}" == best


def measure(seconds: float, visitors: int = 100, rows: int = 3000) -> dict[str, Any]:
    sliders = visitors - PLAYERS - UPLOADERS
    with serving() as (address, server):
        lesson = Lesson(address, seconds)
        memory = asyncio.run(_teach(lesson, server, sliders, rows))
    with serving() as (address, _):
        alone = asyncio.run(_alone(lesson, address))
        count = min(ALONE_UPLOADS, len(lesson.upload_waits) // UPLOADERS)
        uploads_alone = asyncio.run(_uploads_alone(address, rows, count))
    _recheck_runs(lesson)
    moves = len(lesson.waits) + lesson.live_moves
    # Live moves wait for nothing, so the slowest 5% of all moves are this share of the others.
    slowest = min(0.05 * moves / len(lesson.waits), 1)
    return {
        "moves": moves,
        "live_moves": lesson.live_moves,
        "wait_95": float(np.quantile(lesson.waits, 1 - slowest)),
        "alone_95": float(np.quantile(alone, 1 - slowest)),
        "server_wait_median": float(np.median(lesson.waits)),
        "server_wait_95": float(np.quantile(lesson.waits, 0.95)),
        "server_alone_95": float(np.quantile(alone, 0.95)),
        "opening_95": float(np.quantile(lesson.openings, 0.95)),
        "run_steps": [steps for _, steps, _ in lesson.runs],
        "uploads": len(lesson.upload_waits),
        "median_upload_wait": float(np.median(lesson.upload_waits)),
        "longest_upload_wait": max(lesson.upload_waits),
        "upload_alone": float(np.median(uploads_alone)),
        "peak_mb_by_quarter": [round(part.max()) for part in np.array_split(memory, 4)],
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float, default=90)
    parser.add_argument("--visitors", type=int, default=100)
    arguments = parser.parse_args()
    settings = "A move every 2 to 6 seconds each; tables of 3,000 rows. Waits leave out drawing."
    case = {"seconds": arguments.seconds, "visitors": arguments.visitors}
    result = record("classroom", arguments, settings, [case], measure).iloc[-1]
    print(result.to_string())
    print(f"The 95th percentile is {result['wait_95'] / result['alone_95']:.1f} times that alone.")
    ratio = result["median_upload_wait"] / result["upload_alone"]
    print(f"An upload waits {ratio:.1f} times as long for its first lengthscales as it does alone.")


if __name__ == "__main__":
    main()
