//! What happens in the sample: five sessions of three agents over three days.

use crate::Result;
use crate::shop::Shop;
use crate::stella::session::Session;
use crate::{claude, codex};

const TESTS: &str = "python3 -m unittest";
const PASSED: (&str, u8) = ("Ran 1 test in 0.001s\n\nOK", 0);
const FAILED: (&str, u8) = (
    "FAIL: test_total_counts_quantities (test_cart.CartTest)\nAssertionError: 450 != 1350\n\nFAILED (failures=1)",
    1,
);

pub fn tell(shop: &Shop) -> Result {
    let mut cart = Session::start(shop, "deck", "2026-03-02T09:12:04.318Z", 48213)?;
    fix_the_total(&mut cart)?;
    ask_who_uses_it(&mut cart)?;

    let mut receipts = Session::start(shop, "chat", "2026-03-03T10:40:31.752Z", 9307)?;
    escape_the_receipt(&mut receipts)?;
    wait_for_a_deploy(&mut receipts)?;

    be_killed(&mut Session::start(shop, "run", "2026-03-03T16:05:11.946Z", 12650)?)?;
    add_express_delivery(shop)?;
    spare_an_empty_cart(shop)?;

    // Someone edits a memory overnight, so the resumed session has another system prompt.
    shop.replace(
        ".stella/memories/money.md",
        "Round half a cent up.",
        "Round half a cent to even, as the bank does.",
    )?;
    cart.open("2026-03-04T08:30:47Z", 2214)?;
    cart.prompt("2026-03-04T08:31:05Z", "What does a 445-cent tin cost after a 10% discount?")?
        .answer("400 cents: 400.5 is rounded to the even cent, as the bank does.")
}

fn fix_the_total(session: &mut Session<'_>) -> Result {
    let mut turn =
        session.prompt("2026-03-02T09:12:20Z", "The cart total ignores quantities. Fix it.")?;
    turn.task("1", "Count quantities in the total", false)?;
    turn.bash("First I'll see it fail.", TESTS, 184, FAILED)?;
    turn.read("", "cart.py")?;
    turn.edit(
        "`total` adds each price once, whatever the quantity.",
        "cart.py",
        "sum(cents for _, cents, _ in self.lines)",
        "sum(cents * quantity for _, cents, quantity in self.lines)",
    )?;
    turn.bash("", TESTS, 171, PASSED)?;
    turn.task("1", "Count quantities in the total", true)?;
    turn.answer("Fixed: `total` now multiplies each price by its quantity, and the test passes.")?;
    turn.reflect(
        9,
        "A cart line is (name, cents, quantity); a sum over lines needs the quantity too.",
    )
}

fn ask_who_uses_it(session: &mut Session<'_>) -> Result {
    let mut turn =
        session.prompt("2026-03-02T09:15:42Z", "Did any customer see the wrong total?")?;
    turn.delegate(
        "find-callers",
        "Find every caller of Cart.total outside the tests, and say what it does with it.",
        |helper| helper.read("", "receipt.py"),
        "Only `render` in receipt.py calls it, and prints it on the mailed receipt.",
    )?;
    turn.task("2", "Send corrected receipts", false)?;
    turn.answer("Yes: mailed receipts show it. I put correcting them on the board.")
}

fn escape_the_receipt(session: &mut Session<'_>) -> Result {
    let prompt =
        "A tea named <b>Earl Grey</b><script>alert(1)</script> runs as markup in receipts.";
    let mut turn = session.prompt("2026-03-03T10:40:58Z", prompt)?;
    turn.rate_limited()?;
    turn.read("", "receipt.py")?;
    let (old, new) = ("from cart import Cart", "from html import escape\n\nfrom cart import Cart");
    turn.edit("Names go into the page as they are. I'll escape them.", "receipt.py", old, new)?;
    turn.edit("", "receipt.py", "x {name}", "x {escape(name)}")?;
    turn.bash("", TESTS, 190, PASSED)?;
    turn.answer("Receipts now escape product names, so markup in one shows as text.")
}

fn wait_for_a_deploy(session: &mut Session<'_>) -> Result {
    const STATUS: &str = "deploy status staging";
    const WAITING: (&str, u8) = ("staging: waiting for approval", 1);

    let mut turn =
        session.prompt("2026-03-03T10:52:13Z", "Tell me when the fix is live on staging.")?;
    let log: Vec<_> =
        (1..=60).map(|part| format!("upload part {part:02} of 60: stored and checked")).collect();
    turn.bash("", "deploy log staging", 930, (&log.join("\n"), 0))?;
    turn.bash("The upload is done. I'll watch the status.", STATUS, 412, WAITING)?;
    turn.compact()?;
    turn.bash("", STATUS, 398, WAITING)?;
    turn.bash("", STATUS, 405, WAITING)?;
    turn.loop_detected(3, false)?;
    turn.bash("", STATUS, 420, WAITING)?;
    turn.loop_detected(4, true)?;
    turn.end("aborted")
}

fn be_killed(session: &mut Session<'_>) -> Result {
    const SHIPPING: &str = r#""""What delivery costs, in cents."""

FREE_FROM = 5000
FLAT_RATE = 490


def shipping(total: int) -> int:
    return 0 if total >= FREE_FROM else FLAT_RATE
"#;
    let mut turn =
        session.prompt("2026-03-03T16:05:12Z", "Charge 4.90 for shipping, free from 50 euros.")?;
    turn.write("I'll give shipping a module of its own.", "shipping.py", SHIPPING)?;
    turn.start("", "bash", &[("command", TESTS)]).map(drop)
}

fn add_express_delivery(shop: &Shop) -> Result {
    const LAST_LINE: &str = "    return 0 if total >= FREE_FROM else FLAT_RATE\n";
    const EXPRESS: &str = "def express(total: int) -> int:\n    return shipping(total) + 500\n";

    let mut session = claude::Session::start(shop, "c41d7e02-5b8a-4f36-9d10-7a2e6b3f90c5");
    session.prompt("2026-03-03T16:20:09Z", "Offer express delivery for 5 euros more.")?;
    session.read("shipping.py")?;
    session.edit("shipping.py", LAST_LINE, &format!("{LAST_LINE}\n\n{EXPRESS}"))?;
    session.answer("`express` adds 5 euros to what `shipping` charges.")?;

    // The tool definitions open every request, so a new tool makes the whole cache useless.
    session.add_tool("mcp__post__track", "Says where a parcel is, given its tracking number.");
    session.prompt("2026-03-03T16:22:40Z", "Test it and put it live.")?;
    session.bash(TESTS, Ok(PASSED.0))?;
    let refusal = "Permission to use Bash with command deploy production has been denied.";
    session.bash("deploy production", Err(refusal))?;
    session.answer("The test passes. A rule keeps me from deploying, so that is left to you.")
}

fn spare_an_empty_cart(shop: &Shop) -> Result {
    const ID: &str = "019cb4c0-2f80-7d41-b6a3-58e1f07c2d94";
    const HEAD: &str = "def shipping(total: int) -> int:\n";

    let prompt = "An empty cart is charged for shipping. Fix it.";
    let mut session = codex::Session::prompt(shop, ID, "2026-03-03T17:30:24Z", prompt)?;
    session.run("cat shipping.py", (&shop.read("shipping.py")?, 0))?;
    session.patch("shipping.py", HEAD, &format!("{HEAD}    if total == 0:\n        return 0\n"))?;
    session.run("pytest", ("bash: pytest: command not found", 127))?;
    session.run(TESTS, PASSED)?;
    session.answer("An empty cart now costs nothing to ship, and the test passes.")
}
