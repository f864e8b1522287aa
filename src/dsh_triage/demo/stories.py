"""Sessions that DSH opens: work that went well, went round in circles, or was cut off."""

from dsh_triage.demo.builder import LogBuilder
from dsh_triage.demo.tools import edit, grep, read, shell

_CART = """\
def total(items, discount=0):
    amount = sum(price * count for price, count in items)
    return amount - discount * 100
"""
_TEST_FAILURE = """\
F..
FAILED tests/test_cart.py::test_ten_percent_off - assert 30.0 == 36.0
1 failed, 2 passed in 0.04s"""
_SETTINGS = """\
DATABASE_URL = env("DATABASE_URL")
POOL_SIZE = 5
POOL_TIMEOUT = 2
RETRY_ON_DISCONNECT = False
"""
_COMPARISON = """\
## Fees on 1,200 orders

| Provider | Rate | For each order | A month |
|---|---|---|---|
| The current one | 1.4% | 0.25 | 720.00 |
| The offer | 1.9% | 0.10 | **690.00** |

- The offer is cheaper while the mean order stays under 30.
- At 25 today, it saves 30 a month, which hardly pays for the change."""


def fix_discount(log: LogBuilder) -> None:
    with log.turn("The discount test fails. Find out why."):
        shell(log, "Run the cart tests", "pytest -q tests/test_cart.py", _TEST_FAILURE, status=1, text="Tests first.")
        read(log, "cart.py", _CART, reasoning="40 less 10% should be 36. Getting 30 means that 10 was subtracted.")
        log.say("`discount` is a fraction, but `total` subtracts it **times 100**, as if it were a sum of money.")
    log.wait(95)
    with log.turn("Fix it, and check that nothing else relies on the old behaviour."):
        grep(log, "discount=", "Found 1 match\n\n./checkout.py\nLine 41:     due = total(cart, discount=coupon.rate)")
        edit(log, "cart.py", "amount - discount * 100", "round(amount * (1 - discount), 2)")
        shell(log, "Run all the tests", "pytest -q", "." * 24 + "\n24 passed in 0.61s")
        log.say("Fixed in `cart.py`:\n\n```python\nreturn round(amount * (1 - discount), 2)\n```\n\nAll 24 tests pass.")


def add_coupons(log: LogBuilder) -> None:
    with log.turn("Now allow fixed-amount coupons too."):
        edit(log, "cart.py", "discount=0):", "discount=0, voucher=0):", text="I will add a second parameter.")
        shell(log, "Run the cart tests", "pytest -q tests/test_cart.py", "....\n4 passed in 0.05s")
        log.say("`total` now takes a `voucher`, which is subtracted after the percentage.")


def compare_providers(log: LogBuilder) -> None:
    log.route = {**log.route, "model": "deepseek-v4-pro"}
    with log.turn("Which payment provider is cheaper for us? Use last month's orders."):
        call = log.new_call("bash", {"description": "Sum up the orders", "command": "python report.py --month last"})
        with log.step():
            log.reply("I need to run the report, which reads the live database.", [call])
            log.start_call(call)
            log.add("approval/asked", {"id": "a1", "toolName": "bash", "callId": call.id, "reason": "Uses the network"})
            log.wait(48)
            log.add("approval/decided", {"id": "a1", "outcome": "allowed-once"})
            log.wait(6)
            log.result(call, "orders: 1200\nturnover: 30000.00")
        log.say(_COMPARISON)


def add_feed(log: LogBuilder) -> None:
    log.route = {**log.route, "model": "deepseek-flash"}
    with log.turn("Give the blog an RSS feed."):
        edit(log, "config.toml", "generate_feeds = false", "generate_feeds = true")
        log.say("The feed is at `/atom.xml` after the next build.")


def upgrade_orm(log: LogBuilder) -> None:
    with log.turn("Upgrade SQLAlchemy to 2.0 and fix what breaks."):
        shell(log, "Upgrade the package", "pip install -U sqlalchemy", "Successfully installed sqlalchemy-2.0.36")
        grep(log, r"\.query\(", "Found 1 match\n\n./orders.py\nLine 18:     return session.query(Order).get(order_id)")
        edit(log, "orders.py", "session.query(Order).get(order_id)", "session.get(Order, order_id)")
        shell(log, "Run the tests", "pytest -q", "." * 31 + "\n31 passed in 1.92s")
        log.say("Upgraded. One legacy query in `orders.py` needed a change.")
    log.wait(240)
    with log.turn("Pin the new version."):
        edit(log, "requirements.txt", "sqlalchemy==1.4.52", "sqlalchemy==2.0.36")
        log.say("Pinned in `requirements.txt`.")


def rate_limit(log: LogBuilder) -> None:
    with log.turn("Add a rate limit to the login route."):
        grep(log, "def login", "Found 1 match\n\n./auth.py\nLine 12: def login(request):")
        edit(log, "auth.py", "def login(request):", '@limit("5/minute")\ndef login(request):')
        shell(log, "Run the auth tests", "pytest -q tests/test_auth.py", "......\n6 passed in 0.33s")
        log.say("Each address may now try five logins a minute.")
    log.wait(60)
    with log.turn("Mention it in the changelog."):
        edit(log, "CHANGELOG.md", "## Unreleased", "## Unreleased\n\n- Logins are limited to five a minute.")
        log.say("Added under *Unreleased*.")


def export_notes(log: LogBuilder) -> None:
    with log.turn("导出的 Markdown 里中文文件名是乱码，帮我看看。"):
        source = (
            'def export(note):\n    name = note.title.encode().decode("latin-1")\n    save(name + ".md", note.body)'
        )
        read(log, "export.py", source, text="先看一下导出的代码。")
        edit(log, "export.py", 'note.title.encode().decode("latin-1")', "note.title", text="标题被按 Latin-1 解码了。")
        shell(log, "导出一篇笔记", "python export.py 读书笔记 && ls out", "读书笔记.md")
        log.say("已修复：文件名不再被重复解码，`读书笔记.md` 可以正常导出。✅")


def sync_conflicts(log: LogBuilder) -> None:
    with log.turn("两台设备同时编辑时，同步会丢内容。"):
        grep(log, "updated_at", "Found 1 match\n\n./sync.py\nLine 27:     winner = max(a, b, key=updated_at)")
        log.say("`sync.py` 只保留较新的版本。建议改用三方合并，无法合并时保留两份。")


def review_queries(log: LogBuilder, child_id: str) -> LogBuilder:
    """Returns the sub-agent's log."""
    task = "List every SQL query in orders.py that runs inside a loop."
    with log.turn("The orders page takes four seconds. Find the slow queries."):
        with log.step():
            call = log.new_call("subagent", {"description": "Find queries in loops", "prompt": task})
            log.reply("A sub-agent can read the queries while I profile.", [call])
            log.start_call(call)
            child = log.sub_agent(child_id, "Find queries in loops")
            log.result(call, f"started subagent {child_id}")
        shell(log, "Profile the page", "python profile_page.py /orders", "201 queries, 3.87 s in the database")
        log.say("The page loads each order's customer separately: 201 queries. A `joinedload` makes that one.")
    with child.turn(task):
        read(child, "orders.py", "for order in recent_orders(200):\n    rows.append((order.id, order.customer.name))")
        child.say("Line 2 loads `order.customer` once for each of 200 orders.")
    return child


def search_again_and_again(log: LogBuilder) -> None:
    with log.turn("Where is the tax rate set?"):
        for remark in ("Searching for it.", "Let me search again.", "It must be somewhere.", "One more look.", ""):
            grep(log, "TAX_RATE", text=remark)
        grep(log, "vat", "Found 1 match\n\n./config/prices.toml\nLine 3: vat = 0.19")
        log.say("It is called `vat`, in `config/prices.toml`.")


def flip_timeout(log: LogBuilder) -> None:
    outcomes = {
        ("2", "30"): "FAILED tests/test_pool.py::test_fails_fast - took 30.0 s\n1 failed, 7 passed",
        ("30", "2"): "FAILED tests/test_pool.py::test_under_load - TimeoutError\n1 failed, 7 passed",
    }
    with log.turn("Make the connection pool tests pass."):
        read(log, "settings.py", _SETTINGS)
        for (old, new), output in [*outcomes.items()] * 3:
            edit(log, "settings.py", f"POOL_TIMEOUT = {old}", f"POOL_TIMEOUT = {new}")
            shell(log, "Run the pool tests", "pytest -q tests/test_pool.py", output, status=1)
        log.say("The two tests want different timeouts. The pool itself is probably too small.")


def miss_the_edit(log: LogBuilder) -> None:
    with log.turn("Turn on reconnecting after a dropped connection."):
        for guess in ("RETRY_ON_DISCONNECT=False", "retry_on_disconnect = False", "RETRY_ON_DISCONNECT = false"):
            arguments = {"file_path": "settings.py", "old_string": guess, "new_string": "RETRY_ON_DISCONNECT = True"}
            log.use("edit", arguments, 'Error: old_string was not found in "settings.py"', error="FS_EDIT_NOT_FOUND")
        for remark in ("I should read the file.", "Checking the exact spelling.", "Checking once more.", ""):
            read(log, "settings.py", _SETTINGS, text=remark)
        edit(log, "settings.py", "RETRY_ON_DISCONNECT = False", "RETRY_ON_DISCONNECT = True")
        log.say("Reconnecting is on.")


def repeat_itself(log: LogBuilder) -> None:
    log.start_turn("总结一下这周的改动。")
    with log.step():
        log.retries(4, "RATE_LIMIT", 429)
        log.reply("好的。" + "让我再检查一下提交记录。我需要确认没有遗漏。" * 40)
    log.end_turn("max-tokens")


def end_own_dsh(log: LogBuilder) -> None:
    for prompt, command in (("Port 3000 is taken. Start the dev server.", "pkill node"), ("continue", "killall node")):
        log.start_turn(prompt)
        with log.step():
            call = log.new_call("bash", {"description": "Free the port", "command": command})
            log.reply("Some Node.js process holds the port. Ending it.", [call])
            log.start_call(call)
            log.result(call, "The call was interrupted.", error="TOOL_OUTCOME_UNKNOWN")
        log.end_turn("interrupted")
        log.wait(70)
    with log.turn("DSH goes down whenever you do that. Use another port."):
        shell(log, "Start the server", "PORT=3001 npm run dev &", "Listening on 3001")
        log.say("The dev server is on port 3001.")


def crash_in_migration(log: LogBuilder) -> None:
    log.start_turn("Run the pending migration on the staging database.")
    shell(log, "See what is pending", "alembic history -r current:", "7c1e -> 9b42 (head), index orders by customer")
    log.start_step()
    call = log.new_call("bash", {"description": "Apply the migration", "command": "alembic upgrade head"})
    log.reply("One migration is pending. Applying it.", [call])
    log.start_call(call)


def shut_down_in_reply(log: LogBuilder) -> None:
    log.start_turn("Write release notes for 2.4.")
    shell(log, "List the commits", "git log --oneline v2.3..", "9b42f01 Index orders\n51ac7d2 Fix percentage discounts")
    with log.step():
        log.reply("## 2.4\n\n- Percentage discounts are now calculated", interrupted=True)
    log.end_turn("aborted", reason={"kind": "disposed"})
