"""The receipt that is mailed to a customer."""

from html import escape

from cart import Cart


def render(cart: Cart) -> str:
    rows = [f"<li>{quantity} x {escape(name)}</li>" for name, _, quantity in cart.lines]
    return f"<ul>{''.join(rows)}</ul><p>{cart.total() / 100:.2f} EUR</p>"
