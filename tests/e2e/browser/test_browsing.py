"""Values, messages, traces and checks are shown as they are, and can be found."""

import re
import types

from playwright.sync_api import expect
from rig.virtual import EVENTS, TOTALS
from rig.waiting import wait_until
from test_pages import heading, press, row

BIG = "1234567890123456789"


def test_no_wide_value_is_rounded(virtual, topic, serve, page):
    site, decimal = virtual, f"{BIG}.123456789"
    wide = {
        "Int64": f"-{BIG}",
        "UInt64": "18446744073709551615",
        "Int128": "170141183460469231731687303715884105727",
        "Decimal(38, 9)": decimal,
    }
    site.kafka_project(topic)
    site.edit(EVENTS, "JSONExtractInt(kafka_value, 'v')", "JSONExtractString(kafka_value, 'v')")
    site.edit(EVENTS, "order_by [id]", "order_by [id], on_row_error quarantine")
    columns = ", ".join(f"'{value}'::{kind}" for kind, value in wide.items())
    site.write(
        "audits/wide.sql", f'AUDIT (severity warning);\nSELECT id, {columns} FROM __ref("events")'
    )
    site.write(
        "tests/near.sql",
        f"""TEST ();\nWITH __ref__events AS (SELECT 1 AS k, {BIG} AS v),
            __expected__totals AS (SELECT {BIG} - 1 AS v) SELECT 1""",
    )
    site.release()
    site.db.run(f"""INSERT INTO raw__feed (kafka_value, _replay_offset, _replay_timestamp) VALUES
        ('{{"id": {BIG}, "v": "{BIG}", "price": {decimal}}}', {BIG}, now()),
        ('{{"id": {int(BIG) - 1}, "v": "no", "price": 1}}', {int(BIG) + 2}, now())""")
    url = serve(site).url

    def see(*values):
        for value in values:
            expect(page.get_by_role("cell", name=value, exact=True).last).to_be_visible()

    page.goto(f"{url}/quality?open=audit:wide")
    press(page, "Run 2 checks")
    see(BIG, *wide.values())
    expect(row(page, "near")).to_contain_text("failed")
    press(page, "near")
    see(BIG, str(int(BIG) - 1))
    page.goto(f"{url}/runs?show=checks")
    see("stb test near", "stb audit wide")
    page.goto(f"{url}/quality?audit=wide")  # now from the record
    see(BIG, *wide.values())
    page.goto(f"{url}/catalog/events?tab=rows")
    see(BIG)

    page.goto(f"{url}/sources/feed/messages?columns=id,price&values=price&limit=1")
    press(page, "Older")
    see(f"0:{BIG}", BIG, decimal)
    page.get_by_title("Filter by this value").filter(has_text=decimal).click()
    page.get_by_role("tab", name="Offsets").click()
    for name in ("From", "to"):
        page.get_by_role("textbox", name=name, exact=True).fill(BIG)
    page.keyboard.press("Enter")
    press(page, f"0:{BIG}")
    expect(page.locator(".detail")).to_contain_text(f'"price": {decimal}')

    page.goto(f"{url}/catalog/events?tab=letters")
    page.get_by_role("link", name=f"0:{int(BIG) + 2}").click()
    expect(page.locator(".source")).to_contain_text(f'"id": {int(BIG) - 1}')
    page.goto(f"{url}/sources/feed")
    see(f"{int(BIG) + 2:,}")

    number = "JSONExtractUInt(kafka_value, 'id')"
    site.edit(EVENTS, number, f"({number} + 1)")
    page.goto(f"{url}/deployments/{site.stage()}?data=1")
    see(BIG, str(int(BIG) + 1))


def test_a_saved_mistake_is_found_and_never_passes(site, dead_topic, serve, page):
    site.kafka_project(dead_topic)
    site.write("audits/few.sql", 'AUDIT ();\nSELECT k FROM __ref("totals") WHERE n > 9')
    dev = serve(site)
    page.goto(f"{dev.url}/status")
    state = page.locator(".facts div", has_text="Type check")
    errors = page.get_by_label("Type errors")
    expect(state).to_contain_text("passed")

    earlier = dev.get("types")
    page.route("**/api/types", lambda route: route.fulfill(json=earlier))
    site.edit(TOTALS, "sum(u.v)", "sum(loadms)")
    expect(state).to_contain_text("checking")
    page.unroute("**/api/types")
    page.reload()
    expect(state).to_contain_text("failed with 1 error")
    page.get_by_role("link", name="Quality").click()
    expect(errors).to_contain_text(re.compile(r"loadms.*totals\.sql:2:\d+"))

    site.edit(TOTALS, "sum(loadms)", "sum(u.v +)")
    expect(page.get_by_label("Compile errors")).to_be_visible()
    expect(errors).to_be_hidden()
    expect(page.get_by_role("button", name="Run few")).to_be_disabled()
    assert "has errors" in dev.refusal("check/run", 409, kind="audit", name="few")
    page.get_by_role("link", name="Status").click()
    expect(state).to_contain_text("not checked")

    site.edit(TOTALS, "order_by [k]", "order_by [k], sql_analysis false")
    site.edit(TOTALS, "u.v +", "loadms")
    expect(state).to_contain_text("partly checked")
    expect(page.locator("main")).to_contain_text("Model 'totals' was not checked")


def test_each_record_of_each_topic_opens_as_itself(site, broker, serve, page):
    north, south = broker.topic(), broker.topic()
    site.kafka_project(types.SimpleNamespace(name=f"{north.name}, {south.name}", broker=broker))
    north.send_bytes('[{"id": 11}, {"id": 22}]', partition=0)
    south.send_bytes('{"id": 33}', partition=0)
    site.build()
    wait_until(lambda: site.db.count("raw__feed") == 3, "the messages land")
    dev = serve(site)
    messages, opened = f"{dev.url}/sources/feed/messages", page.locator(".source")
    page.goto(messages)
    for topic, id in ((north, 11), (north, 22), (south, 33)):
        line = row(page, f'{{"id": {id}}}').filter(has_text=topic.name)
        line.get_by_role("button", name="0:0").click()
        expect(opened).to_have_text([re.compile(f'"id": {id}')])
    page.get_by_label("All topics").select_option(north.name)
    expect(page.locator("td .opener")).to_have_count(2)

    place = f"{messages}?partition=0&offset=0"
    for message in dev.post("sources/feed/messages")["messages"]:
        page.goto(f"{place}&topic={message['topic']}&record={message['record']}")
        expect(opened).to_have_text([re.compile(message["preview"][1:-1])])
    page.goto(f"{place}&topic={south.name}")
    expect(opened).to_have_text([re.compile('"id": 33')])
    page.goto(place)
    expect(page.get_by_text("3 records have this partition and offset")).to_be_visible()
    press(page, south.name)
    expect(opened).to_have_text([re.compile('"id": 33')])
    page.goto(f"{messages}?partition=0&offset=5")
    expect(page.get_by_text("That message is not in the landing table")).to_be_visible()

    found = {
        south.name: "Topics",
        "mv__events": "events",
        f"{site.db.name}.tbl__totals": "totals",
        "kafka__feed": "Lineage",
    }
    for name, title in found.items():
        page.keyboard.press("/")
        page.get_by_role("textbox", name="Search").fill(name)
        expect(page.get_by_role("dialog").get_by_role("link").first).to_contain_text(
            name.split(".")[-1]
        )
        page.keyboard.press("Enter")
        expect(heading(page)).to_contain_text(title)
    expect(page.get_by_label("Selected node")).to_contain_text("kafka__feed")


def test_messages_are_filtered_by_the_times_that_are_shown(site, topic, serve, page):
    site.configure('[ui]\ntimezone = "Europe/Berlin"')
    site.kafka_project(topic)
    site.build()
    site.db.run("""INSERT INTO raw__feed (kafka_value, _replay_offset, _replay_landed_at)
        SELECT concat('{"app name.x": ', number, '}'), number,
          toDateTime64('2031-07-01 10:00:00.5', 3, 'UTC') + number FROM numbers(5)""")
    page.goto(f"{serve(site).url}/sources/feed/messages?window=landed_at")
    shown = page.locator("td .opener")
    start, end = page.get_by_label("From (Europe/Berlin)"), page.get_by_label("to", exact=True)
    expect(row(page, "2031-07-01 12:00:03")).to_contain_text("0:3")
    start.fill("2031-07-01T12:00:01")
    end.fill("2031-07-01T12:00:03")
    expect(shown).to_have_text(["0:3", "0:2", "0:1"])
    page.reload()
    expect(end).to_have_value("2031-07-01T12:00:03")
    end.focus()
    for month in ("08", "09"):
        page.keyboard.press("ArrowUp")
        expect(page).to_have_url(re.compile(f"to=2031-{month}-01T10"))
        expect(end).to_be_focused()
    # Berlin's clocks show this twice.
    for field in (start, end):
        field.fill("2031-10-26T02:30")
    expect(page).to_have_url(re.compile("from=2031-10-26T00%3A30.*to=2031-10-26T01%3A30"))

    page.get_by_role("tab", name="Newest").click()
    page.get_by_label("JSON columns").fill('"app name.x"')
    page.keyboard.press("Enter")
    expect(page.get_by_label("JSON columns")).to_be_focused()
    page.get_by_label("Field").select_option("json")
    page.get_by_label("Path", exact=True).fill("app name.x")
    page.get_by_label("Text", exact=True).fill("4")
    press(page, "Add filter")
    expect(shown).to_have_text(["0:4"])
    expect(page.get_by_role("cell", name="4", exact=True)).to_be_visible()


def test_a_trace_goes_through_a_star_and_says_what_it_does_not_know(site, serve, page):
    site.adopted_source("feed", "rides")
    for name in ("orders", "customers"):
        columns = "id::UInt64 AS id, k::String AS country, v::Int64 AS cents"
        site.model(name, f'SELECT {columns} FROM __source("feed")')
    site.model(
        "sales",
        """WITH j AS (SELECT c.*, o.cents AS paid
                      FROM __ref("orders") AS o JOIN __ref("customers") AS c ON o.id = c.id)
           SELECT c.country::String AS land, lost::Int64 AS stray, 1::UInt8 AS one FROM j""",
        "kind view",
    )
    page.goto(f"{serve(site).url}/catalog")
    page.get_by_role("link", name="Lineage").click()
    page.locator(".node", has_text="sales").click()
    graph, owners = page.locator(".graph"), page.locator(".node small")
    press(page, "land String")
    expect(page.locator(".node", has_text="country")).to_contain_text("customers")
    expect(owners).to_have_count(3)
    press(page, "stray Int64")
    expect(graph).to_contain_text("no input is known to have a column 'lost'")
    expect(graph).not_to_contain_text("computed from no column")
    press(page, "one UInt8")
    expect(graph).to_contain_text("computed from no column")

    for column in ("stray", "land"):
        page.go_back()
        expect(heading(page)).to_contain_text(f"sales.{column}")
    page.go_back()
    expect(page.locator(".node")).to_have_count(4)
    expect(page.get_by_label("Selected node")).to_contain_text("sales")
