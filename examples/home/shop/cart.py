"""A shopping cart. Prices are in cents."""


class Cart:
    def __init__(self) -> None:
        self.lines: list[tuple[str, int, int]] = []

    def add(self, name: str, cents: int, quantity: int = 1) -> None:
        self.lines.append((name, cents, quantity))

    def total(self) -> int:
        return sum(cents * quantity for _, cents, quantity in self.lines)
