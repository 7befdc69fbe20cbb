"""`stb rename-project`."""

import pytest
from rig.disturb import LOCK, disturb_each_step
from rig.locks import take_lock_from_afar
from rig.site import PARSED, Site
from rig.turns import in_turn
from test_kinds import COLUMNS
from test_prune import pruned, remove, remove_pipeline

FILE = "streambuild_project.toml"


def manifests(db):
    sql = "SELECT project_identity, count() FROM _streambuild_manifests GROUP BY project_identity"
    return dict(db.rows(sql))


def refused(site, *arguments):
    before = site.read(FILE), manifests(site.db)
    said = site.run("rename-project", *arguments, "--apply", code=1).stderr
    assert (site.read(FILE), manifests(site.db)) == before
    return said


@pytest.mark.parametrize(
    ("before", "name", "after"),
    [
        (
            '\ufeff# caf\u00e9\r\n\r\n  name  =  "test"  # ours\r\n',
            'a "b" \\ \u00fc',
            '\ufeff# caf\u00e9\r\n\r\n  name  =  "a \\"b\\" \\\\ \u00fc"  # ours\r\n'
            '  consumer_group_identity = "test"\r\n',
        ),
        (
            "vars.name = 'test'\n\"name\" = 'test'\n",
            "new",
            "vars.name = 'test'\n\"name\" = 'new'\nconsumer_group_identity = 'test'\n",
        ),
        (
            "consumer_group_identity = 'first'\nname = '''\ntest'''\n",
            "it's",
            "consumer_group_identity = 'first'\nname = \"it's\"\n",
        ),
    ],
)
def test_only_the_name_changes_in_the_file(site, before, name, after):
    site.adopted_project()
    rest = site.read(FILE).removeprefix('name = "test"\n')
    (site.root / FILE).unlink()
    real = site.root / "elsewhere.toml"
    real.write_bytes((before + rest).encode())
    real.chmod(0o640)
    (site.root / FILE).symlink_to(real)
    site.run("rename-project", name, "--apply")
    assert real.read_bytes() == (after + rest).encode()
    assert real.stat().st_mode & 0o777 == 0o640
    assert "already" in site.run("rename-project", name, code=1).stderr


@pytest.mark.slow
@in_turn(9)
def test_what_it_owns_and_its_groups_outlast_two_renamings(virtual, topic):
    virtual.kafka_project(topic)
    virtual.write("pipelines/pl__other/pipeline.toml", 'mode = "direct"\n')
    virtual.write(FILE, virtual.read(FILE) + '[targets.prod]\ndatabase = "elsewhere"\n')
    topic.start()
    first = virtual.build()["virtual"]["deployment_id"]
    virtual.promote(first)
    before = virtual.read(FILE), virtual.db.tables()
    shown = virtual.run("rename-project", "second name").stdout
    assert f"feed: {virtual.group()}" in shown
    assert "stb rename-project 'second name' --from test --target prod --apply" in shown
    assert (virtual.read(FILE), virtual.db.tables()) == before

    virtual.run("rename-project", "second name", "--apply")
    virtual.kafka_source("spare", topic)
    virtual.model("extra", f'SELECT {PARSED} FROM __source("spare")', pipeline="extra")
    virtual.write("pipelines/pl__extra/pipeline.toml", 'mode = "direct"\n')
    assert virtual.build()["virtual"]["deployment_id"] is None
    virtual.db.run("ALTER TABLE raw__spare MODIFY COMMENT 'no stamp'")
    virtual.run("rename-project", "third", "--apply")
    assert manifests(virtual.db) == {"test": 1, "second name": 2, "third": 2}
    assert virtual.states() == {first: "active"}
    assert virtual.scope("--changed") == {}
    assert "consumer group" not in virtual.run("plan").stdout
    remove_pipeline(virtual, "extra")
    (virtual.root / "sources/spare.yml").unlink()
    assert {"tbl__extra", "raw__spare", "kafka__spare"} < set(pruned(virtual.build("--prune")))
    topic.stop()
    virtual.expect_each_once(topic.sent)

    virtual.edit(FILE, 'consumer_group_identity = "test"', "")
    assert "reads with the consumer group" in refused(virtual, "fourth")
    assert 'consumer_group_identity = "test"' in refused(virtual, "third", "--from", "test")
    virtual.db.run("DROP TABLE kafka__feed SYNC")
    assert "would change" in refused(virtual, "third", "--from", "test")


@pytest.mark.slow
@in_turn(10)
def test_refusals_and_a_further_target_that_was_built_in_between(site, tmp_path):
    site.adopted_project()
    site.build()
    neighbour = Site(tmp_path / "neighbour", site.db)
    neighbour.edit(FILE, '"test"', '"taken"')
    neighbour.adopted_source("theirs", "rides")
    neighbour.model("copy", f'SELECT {COLUMNS} FROM __source("theirs")')
    neighbour.build()
    for arguments, words in [
        (["test"], "already"),
        ([""], "is empty"),
        (["new "], "blank at an end"),
        (["${x}"], "not interpolated"),
        (["a\nb"], "control character"),
        (["taken"], "another project"),
        (["new", "--from", "old"], "is called 'test'"),
        (["test", "--from", "old"], "no records of a project 'old'"),
    ]:
        assert words in refused(site, *arguments)
    take_lock_from_afar(site.db)
    assert "locked" in refused(site, "new")
    site.db.run(f"DROP TABLE {LOCK}")

    site.edit(FILE, 'name = "test"', 'name = "new"\nconsumer_group_identity = "test"')
    remove(site, "totals")
    site.build("--select", "sibling")
    assert pruned(site.json("plan", "--prune")) == {}
    for _ in range(2):
        site.run("rename-project", "new", "--from", "test", "--apply")
        assert manifests(site.db) == {"test": 1, "new": 2, "taken": 1}
    assert set(pruned(site.build("--prune"))) == {"tbl__totals", "mv__totals"}


@pytest.mark.slow
@in_turn(11)
def test_a_renaming_that_is_killed_at_any_step_completes_on_a_rerun(site, proxy):
    site.adopted_project()
    site.build()
    names = ["test"]

    def command():
        names.append(f"name{len(names)}")
        return "rename-project", names[-1], "--apply"

    def check():
        site.run("rename-project", names[-1], "--apply")
        assert manifests(site.db) == dict.fromkeys(names, 1)

    assert disturb_each_step(site, proxy, "killed", command, check) > 1
    assert f'name = "{names[-1]}"\nconsumer_group_identity = "test"\n' in site.read(FILE)
    assert site.scope("--changed") == {}
