import unittest

from cart import Cart


class CartTest(unittest.TestCase):
    def test_total_counts_quantities(self) -> None:
        cart = Cart()
        cart.add("Sencha", 450, quantity=3)
        self.assertEqual(cart.total(), 1350)
