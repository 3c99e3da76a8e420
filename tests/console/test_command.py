import asyncio
import json
import signal
import subprocess
import sys

import pytest
from console_rig import open_page

from uav_planner.cli.main import main

COMMAND = [sys.executable, "-m", "uav_planner.cli.main", "console"]


def test_it_prints_its_address_flies_the_default_world_and_ends_on_ctrl_c():
    with subprocess.Popen([*COMMAND, "--port=0"], stdout=-1, stderr=-1, text=True) as process:

        async def watch_then_interrupt(url):
            async with open_page(url, in_control=False) as page:
                await page.until(
                    lambda status: status["map_is_live"] and status["vehicle"]["phase"] == "flying"
                )
                process.send_signal(signal.SIGINT)
                return await asyncio.to_thread(process.communicate, timeout=60)

        try:
            url = process.stdout.readline().removeprefix("Console: ").strip()
            assert url.startswith("http://127.0.0.1:")
            _, complaints = asyncio.run(watch_then_interrupt(url))
        finally:
            process.kill()
    assert (process.returncode, complaints) == (0, "")


def test_the_benchmark_times_each_stroke():
    done = subprocess.run([*COMMAND, "--benchmark=2"], capture_output=True, check=True)
    figures = json.loads(done.stdout)
    assert figures["strokes"] == figures["with_a_path"] == 2
    assert 0 < figures["pen_up_to_preview"]["p50_ms"] < figures["pen_up_to_3d"]["p50_ms"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--port=70000", "--port"), ("--host=", "--host"), ("--world=absent.yaml", "absent.yaml")],
)
def test_bad_input_is_one_message(option, cause, capsys):
    assert main(["console", option]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
