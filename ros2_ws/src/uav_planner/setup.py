"""For colcon alone. pip builds from the pyproject.toml at the top of the repository."""

from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = Path("uav_planner")


def files_in(folder: str) -> list[Path]:
    return [file for file in (PACKAGE / folder).rglob("*") if file.is_file() and file.suffix != ".pyc"]


# The three folders are symbolic links, which a search of the package does not enter.
DATA = [file for folder in ("", "config", "launch", "models") for file in files_in(folder)]

setup(
    name="uav_planner",
    version="0.2.0",
    packages=find_packages(),
    package_data={"uav_planner": [str(file.relative_to(PACKAGE)) for file in DATA]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_planner"]),
        ("share/uav_planner", ["package.xml"]),
        ("share/uav_planner/config", [str(file) for file in files_in("config")]),
        ("share/uav_planner/launch", [str(file) for file in files_in("launch")]),
    ],
    entry_points={"console_scripts": ["uav-planner = uav_planner.cli.main:main"]},
    zip_safe=False,
)
