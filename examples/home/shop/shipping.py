"""What delivery costs, in cents."""

FREE_FROM = 5000
FLAT_RATE = 490


def shipping(total: int) -> int:
    if total == 0:
        return 0
    return 0 if total >= FREE_FROM else FLAT_RATE


def express(total: int) -> int:
    return shipping(total) + 500
