import subprocess
import sys
import zipfile
from pathlib import Path

from uav_planner.console.server import STATIC_DIR

ROOT = Path(__file__).parents[2]


def test_the_page_reaches_the_wheel_by_way_of_the_sdist(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    files = [STATIC_DIR.parent / "locked_page.html", *filter(Path.is_file, STATIC_DIR.rglob("*"))]
    assert STATIC_DIR / "vendor/LICENSE" in files
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        for file in files:
            assert wheel.read(str(file.relative_to(STATIC_DIR.parents[2]))) == file.read_bytes()
