"""Print pip constraints that hold each direct dependency at the lowest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = (requirement for extra in project["optional-dependencies"].values() for requirement in extra)
    for requirement in (*project["dependencies"], *extras):
        name, _, lowest = requirement.partition(">=")
        if lowest:
            print(f"{name.partition('[')[0]}=={lowest.partition(',')[0]}")
