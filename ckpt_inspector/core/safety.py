"""How far an edit can be trusted."""

from typing import Literal

Safety = Literal["safe", "review", "lossy"]

SAFETIES: tuple[Safety, ...] = ("safe", "review", "lossy")
