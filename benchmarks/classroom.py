"""A class on one server: 20 move sliders, two play optimization runs, two upload tables.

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

SLIDERS = {
    "start": ("Drag the dimension", np.arange(2, 601)),
    "gradients": ("Largest dimension", np.arange(100, 2001, 50)),
    "bounds": ("Constant start", np.arange(200, 1001) / 1000),
}
THINKING_SECONDS, TICK_SECONDS, RECHECKED_MOVES = (2, 6), 0.5, 2
RUN_QUERY = "problem=Hartmann6 in 300&arm_a=HDGP's default&arm_count=1&run_seed={}"


@dataclass
class Lesson:
    address: str
    seconds: float
    waits: list[float] = field(default_factory=list)
    upload_waits: list[float] = field(default_factory=list)
    moves: list[tuple[str, float, str]] = field(default_factory=list)  # and the chart they gave
    runs: list[tuple[int, int, str]] = field(default_factory=list)  # seed, step, best value
    ends: float = 0.0

    async def slide(self, number: int) -> None:
        page, rng = list(SLIDERS)[number % len(SLIDERS)], np.random.default_rng(number)
        label, values = SLIDERS[page]
        async with Visitor.at(self.address, page) as visitor:
            while time.monotonic() < self.ends:
                await asyncio.sleep(rng.uniform(*THINKING_SECONDS))
                self.waits.append(await visitor.slide(label, value := float(rng.choice(values))))
                self.moves.append((page, value, visitor.shown("plotly_chart")[0].spec))
        assert b"secret" not in visitor.received

    async def play(self, seed: int) -> None:
        async with Visitor.at(self.address, "optimization", RUN_QUERY.format(seed)) as visitor:
            await visitor.click("Play")
            while time.monotonic() < self.ends:
                await asyncio.sleep(TICK_SECONDS)
                await visitor.run(visitor.timer)
        text = " ".join(each.body for each in visitor.shown("markdown"))
        step, best = re.findall(r"step (\d+): best \*\*(.*?)\*\*", text)[-1]
        self.runs.append((seed, int(step), best))
        assert b"secret" not in visitor.received

    async def upload(self, number: int, rows: int) -> None:
        """A new table each time that the last one's analysis is done."""
        rng, mark = np.random.default_rng(number), f"secret{number}"
        async with Visitor.at(self.address, "table") as visitor:
            while True:
                X = rng.random((rows, 8))
                frame = (
                    pd.DataFrame(X).add_prefix(mark).assign(y=friedman(X) + rng.normal(size=rows))
                )
                content = frame.to_csv(index=False).encode()
                self.upload_waits.append(await visitor.upload("Upload", f"{mark}.csv", content))
                assert any("A clear signal" in alert.body for alert in visitor.shown("alert"))
                if time.monotonic() > self.ends:
                    break
        assert set(re.findall(rb"secret\d", bytes(visitor.received))) == {mark.encode()}


async def _teach(lesson: Lesson, server: int, sliders: int, rows: int) -> list[float]:
    """Returns the server's memory in megabytes, once a second."""
    async with Visitor.at(lesson.address, "start"):  # the lecturer came first
        lesson.ends, memory = time.monotonic() + lesson.seconds, []
    everyone = asyncio.gather(
        *map(lesson.slide, range(sliders)),
        *map(lesson.play, range(2)),
        *(lesson.upload(number, rows) for number in range(2)),
    )
    process = psutil.Process(server)
    while not everyone.done():
        memory.append(sum(each.memory_info().rss for each in (process, *process.children())) / 1e6)
        await asyncio.wait([everyone], timeout=1)
    await everyone
    return memory


async def _recheck(lesson: Lesson, address: str) -> None:
    """Alone, on a fresh server."""
    for page, (label, _) in SLIDERS.items():
        async with Visitor.at(address, page) as visitor:
            for _, value, chart in [move for move in lesson.moves if move[0] == page][
                -RECHECKED_MOVES:
            ]:
                await visitor.slide(label, value)
                assert visitor.shown("plotly_chart")[0].spec == chart, page
    for seed, steps, best in lesson.runs:
        run = Run.begin(RunSetup("hartmann6-in-300", seed), {})
        for _ in range(steps):
            run = run.advanced()
        assert f"{run.steps[-1].best:.4g}" == best


def measure(seconds: float, sliders: int = 20, rows: int = 3000) -> dict[str, Any]:
    with serving() as (address, server):
        lesson = Lesson(address, seconds)
        memory = asyncio.run(_teach(lesson, server, sliders, rows))
    with serving() as (address, _):
        asyncio.run(_recheck(lesson, address))
    return {
        "moves": len(lesson.waits),
        "median_wait": float(np.median(lesson.waits)),
        "wait_95": float(np.percentile(lesson.waits, 95)),
        "run_steps": [steps for _, steps, _ in lesson.runs],
        "uploads": len(lesson.upload_waits),
        "median_upload_wait": float(np.median(lesson.upload_waits)),
        "peak_mb_by_quarter": [round(part.max()) for part in np.array_split(memory, 4)],
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float, default=150)
    arguments = parser.parse_args()
    settings = "A move every 2 to 6 seconds each; tables of 3,000 rows. Waits leave out drawing."
    rows = record("classroom", arguments, settings, [{"seconds": arguments.seconds}], measure)
    print(rows.iloc[0].to_string())


if __name__ == "__main__":
    main()
