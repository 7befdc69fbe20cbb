"""The type check that `stb dev` runs after each compile."""

from rig.virtual import TOTALS


def verdict(dev, after=0):
    """On the newest compile, once that is later than the one numbered `after`."""
    number = dev.document("compile", lambda compile: compile["number"] > after)["number"]
    return dev.document(
        "types", lambda types: types["compile_number"] == number and types["state"] != "checking"
    )


def test_it_finds_what_stb_check_finds_and_a_newer_save_cuts_it_short(site, dead_topic, serve):
    site.kafka_project(dead_topic)
    site.edit(TOTALS, "sum(u.v)", "sum(loadms)")
    dev = serve(site)
    failed = verdict(dev)
    expected = site.json("check", code=1)["diagnostics"]
    assert (failed["state"], failed["error_count"]) == ("failed", 1)
    assert "loadms" in failed["findings"][0].pop("excerpt")
    assert failed["findings"] == expected

    audit = 'AUDIT (name "a{}");\nSELECT missing FROM __ref("totals");\n'.format
    site.write("many.sql", "".join(map(audit, range(3000))))
    (site.root / "audits").mkdir()
    (site.root / "many.sql").rename(site.root / "audits/many.sql")
    long = dev.document("types", lambda types: types["state"] == "checking")
    (site.root / "audits/many.sql").unlink()
    assert verdict(dev, long["compile_number"])["error_count"] == 1
    assert all("found 1 error" in line for line in dev.log if "type check" in line)


def test_without_the_embedded_engine_types_are_said_to_be_unchecked(site, dead_topic, serve):
    site.kafka_project(dead_topic)
    types = verdict(serve(site, env={"STB_LIBCHDB": str(site.root / "none.so")}))
    assert types["state"] == "not_checked"
    assert "stb engine install" in types["findings"][0]["hint"]
