"""A benchmark's figures, and the limits that they are held to."""

from dataclasses import dataclass, field

Figures = dict[str, float]


@dataclass(frozen=True)
class Limit:
    subject: str
    value: float
    bound: str
    holds: bool

    def __str__(self) -> str:
        verdict = "ok" if self.holds else "MISSED"
        return f"{verdict:7}{self.subject}: {self.value:.2f} ({self.bound})"


@dataclass
class Report:
    figures: dict[str, Figures]  # by contestant
    limits: list[Limit] = field(default_factory=list)

    def best(self, figure: str, contestants: list[str]) -> float:
        return min(self.figures[name][figure] for name in contestants)

    def at_least(self, subject: str, value: float, bound: float) -> None:
        self.limits.append(Limit(subject, value, f"at least {bound:.4g}", value >= bound))

    def at_most(self, subject: str, value: float, bound: float) -> None:
        self.limits.append(Limit(subject, value, f"at most {bound:.4g}", value <= bound))

    @property
    def passed(self) -> bool:
        return all(limit.holds for limit in self.limits)

    def __str__(self) -> str:
        columns = list(dict.fromkeys(name for row in self.figures.values() for name in row))
        width = max(map(len, self.figures))
        lines = [" " * width + "".join(f"{column:>14}" for column in columns)]
        for name, row in self.figures.items():
            cells = (f"{row[column]:14.2f}" if column in row else " " * 14 for column in columns)
            lines.append(f"{name:{width}}" + "".join(cells))
        lines += map(str, self.limits)
        return "\n".join(lines)
