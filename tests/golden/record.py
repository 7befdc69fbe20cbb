"""Records the files in catalogs/ from real servers. Its arguments name some; the default is all."""

import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime, timezone
from pathlib import Path

from rig.cluster import ClusterDatabase, start_nodes
from rig.postgres import PASSWORD, Postgres
from rig.project import BUILD, Project, environment
from rig.warehouse import Database

HERE = Path(__file__).parent
SETTINGS = "streambuild_project.toml"
EVENTS = "pipelines/pl__main/events.sql"
TOTALS = "pipelines/pl__main/totals.sql"
SIBLING = "pipelines/pl__other/sibling.sql"
SIGNED_IN = {"PG_PASSWORD": PASSWORD}

NOW = int(datetime(2031, 3, 9, 14, 5, tzinfo=timezone.utc).timestamp())
NEW_YEAR = int(datetime(2031, 1, 1, tzinfo=timezone.utc).timestamp())
DAY = 24 * 60 * 60

RIDES = """CREATE TABLE rides (id UInt64, k UInt8, v Int64, part Int32, pos Int64, seq UInt64,
  at DateTime64(3)) ENGINE = MergeTree ORDER BY id AS
  SELECT number, number % 5, number, 0, number, number, now() FROM numbers(10)"""
MESSAGES = """INSERT INTO raw__feed (kafka_value, _replay_offset, _replay_landed_at)
  SELECT toJSONString(map('id', number, 'k', number % 5, 'v', number)), number, now()
  FROM numbers(10)"""


class Scene(Project):
    """A copy of a project, connected to the database `shop`. Its story begins on 1 January 2031,
    and each build takes the next day."""

    def __init__(self, folder, nodes, closed_port):
        super().__init__(folder)
        self.nodes, self.closed_port = nodes, closed_port
        self.days = [0]  # when each really began, in seconds
        self.stand_ins = {}  # from a real address to the one in the project's files
        self.cleanup = ExitStack()

    def open(self, project, virtual=False, shards=1):
        shutil.copytree(HERE / "projects" / project, self.root, dirs_exist_ok=True)
        first = self.nodes[0]
        self.edit(SETTINGS, '"ann"', f'"{first.username}"')
        self.edit(SETTINGS, '"secret"', f'"{first.password}"')
        address = f'host = "127.0.0.1"\nport = {first.port}\n' if shards == 1 else ""
        self.edit(SETTINGS, 'host = "clickhouse.example"\nport = 8123\n', address)
        extra = '[defaults]\npipeline_mode = "virtual"\n' if virtual else ""
        if shards > 1:
            addresses = [[f"127.0.0.1:{node.port}"] for node in self.nodes]
            extra += f'[targets.dev.cluster]\nname = "events"\nshards = {json.dumps(addresses)}\n'
        self.write(SETTINGS, self.read(SETTINGS) + extra)

        self.databases = [Database(node, "shop") for node in self.nodes[:shards]]
        self.cleanup.callback(ClusterDatabase(self.nodes, "shop").drop)
        for database in self.databases:
            database.create()
        if project == "adopted":
            self.everywhere(RIDES)
        elif project == "kafka":
            self.stand_ins[f"127.0.0.1:{self.closed_port}"] = "kafka.example:9092"
            self.edit("sources/feed.yml", "kafka.example:9092", f"127.0.0.1:{self.closed_port}")
        else:
            self.start_postgres()

    def start_postgres(self):
        postgres = Postgres()
        self.cleanup.callback(postgres.stop)
        postgres.run("CREATE TABLE drivers AS SELECT n AS id, n AS v FROM generate_series(1, 5) n")
        self.stand_ins[f"127.0.0.1:{postgres.port}"] = "postgres.example:5432"
        self.edit("sources/staff.yml", "postgres.example", "127.0.0.1")
        self.edit("sources/staff.yml", "5432", str(postgres.port))

    def everywhere(self, sql):
        for database in self.databases:
            database.run(sql)

    def build(self, *arguments):
        time.sleep(1)  # the server dates a relation to the second
        self.days.append(int(time.time()))
        self.run("build", "--auto-approve", *arguments, env=SIGNED_IN)

    def stage(self, letter, *arguments):
        deployment = f"203101{len(self.days) + 1:02}T000000Z_{letter}"
        self.build("--deployment-id", deployment, *arguments)
        return deployment

    def release(self, letter, *arguments):
        self.run("deployment", "promote", self.stage(letter, *arguments))

    def fixed_time(self, seconds):
        return NEW_YEAR + DAY * (sum(start <= seconds for start in self.days) - 1)

    def fixed(self, value):
        """Without what differs from one recording to the next."""
        if isinstance(value, list):
            return [self.fixed(item) for item in value]
        if not isinstance(value, dict):
            return value
        value = {key: self.fixed(item) for key, item in value.items()}
        for key in {"applied_at", "built_at", "published_at"} & value.keys():
            value[key] = self.fixed_time(value[key] // 1000) * 1000 + 500
        if "modified_at" in value:
            value["modified_at"] = self.fixed_time(value["modified_at"])
        if "bytes" in value:
            value["bytes"] = 100 * value.get("rows", 0)
        if "now" in value:
            value["now"] = NOW * 1000
        if "last_manifest" in value:
            value["last_manifest"] = "an earlier manifest"
        value.pop("consumer_error", None)  # nothing listens at the broker's address
        value.pop("macro_flaw", None)  # it names a port, and matters only to replicated tables
        return value

    def catalog(self):
        text = subprocess.check_output(
            [BUILD / "tests/catalog_probe"], cwd=self.root, env=environment(SIGNED_IN), text=True
        )
        for real, stand_in in self.stand_ins.items():
            text = text.replace(real, stand_in)
        ids = re.findall(r'"(?:run_id|id)": "([0-9a-f-]{32,36})"', text)
        for number, run in enumerate(dict.fromkeys(ids), 1):
            text = text.replace(run, f"run-{number}")
        catalog = json.loads(text)
        for node in (catalog, *catalog["others"]):
            for name, relation in node["relations"].items():
                if name.startswith("_streambuild_") and "dead_letters" not in name:
                    engine = relation["engine"]
                    node["relations"][name] = {"engine": engine, "definition": engine}
        return self.fixed(catalog)


def kafka(scene, **options):
    scene.open("kafka", **options)
    scene.build()
    scene.everywhere(MESSAGES)


def kafka_shards(scene):
    kafka(scene, shards=2)


def kafka_quarantine(scene):
    scene.open("kafka")
    scene.edit(SIBLING, "[id]", "[id], on_row_error quarantine")
    scene.build()
    scene.everywhere(MESSAGES)


def kafka_virtual(scene):
    scene.open("kafka", virtual=True)
    scene.release("a")
    scene.everywhere(MESSAGES)


def adopted_unbuilt(scene):
    scene.open("adopted")


def adopted_named_as_view(scene):
    scene.open("adopted")
    scene.everywhere("RENAME TABLE rides TO mv__rides")
    scene.edit("sources/feed.yml", "rides", "mv__rides")


def adopted(scene):
    scene.open("adopted")
    scene.build()


def adopted_virtual(scene, **options):
    """a is superseded, b is active, and c, with other totals, is staged."""
    scene.open("adopted", virtual=True, **options)
    scene.release("a")
    scene.release("b", "--select", "events", "sibling", "--full-refresh")
    scene.edit(TOTALS, "e.v", "e.v * 2")
    scene.stage("c")


def adopted_virtual_shards(scene):
    adopted_virtual(scene, shards=2)


def adopted_rivals(scene):
    """On top of a, three are staged: b changes totals, c changes events, and d renames sibling's
    relation. Then e adds a reader of events, and is published."""
    scene.open("adopted", virtual=True)
    scene.release("a")
    for letter, path, old, new in [
        ("b", TOTALS, "e.v", "e.v * 2"),
        ("c", EVENTS, "v::Int64", "(v + 1)::Int64"),
        ("d", SIBLING, "[id]", "[id], relation_name trips"),
    ]:
        scene.edit(path, old, new)
        scene.stage(letter)
        scene.edit(path, new, old)
    late = 'MODEL (order_by [id]); SELECT id::UInt64 AS id FROM __ref("events")'
    scene.write("pipelines/pl__main/late.sql", late)
    scene.release("e")


def adopted_storage_policy(scene):
    scene.open("adopted", virtual=True)
    scene.edit(SIBLING, "[id]", "[id], settings (storage_policy default)")
    scene.release("a", "--select", "sibling")


def postgres(scene):
    scene.open("postgres")
    scene.build()


STORIES = {
    story.__name__: story
    for story in (
        kafka,
        kafka_shards,
        kafka_quarantine,
        kafka_virtual,
        adopted_unbuilt,
        adopted_named_as_view,
        adopted,
        adopted_virtual,
        adopted_virtual_shards,
        adopted_rivals,
        adopted_storage_policy,
        postgres,
    )
}


def as_text(value, indent=""):
    """JSON in which a relation, a fingerprint or a deployment's object takes one line."""
    is_dict = isinstance(value, dict)
    items = list(value.values()) if is_dict else value if isinstance(value, list) else []
    if not any(isinstance(item, (dict, list)) for item in items) or is_dict and "engine" in value:
        return json.dumps(value)
    labels = [f"{json.dumps(key)}: " if is_dict else "" for key in value]
    inner = indent + "  "
    lines = ",\n".join(inner + label + as_text(item, inner) for label, item in zip(labels, items))
    return f"{{\n{lines}\n{indent}}}" if is_dict else f"[\n{lines}\n{indent}]"


def main(names):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        holder = stack.enter_context(socket.socket())
        holder.bind(("127.0.0.1", 0))
        nodes = start_nodes(folder / "nodes")
        for node in nodes:
            stack.callback(node.stop)
        for name in names:
            scene = Scene(folder / name, nodes, holder.getsockname()[1])
            with scene.cleanup:
                STORIES[name](scene)
                (HERE / f"catalogs/{name}.json").write_text(as_text(scene.catalog()) + "\n")
            print(f"Recorded catalogs/{name}.json", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or STORIES)
