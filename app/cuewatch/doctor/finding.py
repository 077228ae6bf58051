"""What a check found."""

from dataclasses import dataclass
from typing import Literal, Self


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    state: Literal["ok", "warn", "FAIL"] = "ok"
    remedy: str = ""

    @classmethod
    def warning(cls, subject: str, detail: str, remedy: str) -> Self:
        """Cuewatch runs, but perhaps not as its user expects."""
        return cls(subject, detail, "warn", remedy)

    @classmethod
    def failed(cls, subject: str, detail: str, remedy: str) -> Self:
        return cls(subject, detail, "FAIL", remedy)

    def __str__(self) -> str:
        return f"{self.state:6}{self.subject}: {self.detail}" + (f"\n{'':6}{self.remedy}" if self.remedy else "")
