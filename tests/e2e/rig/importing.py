"""`stb import` as someone without a project runs it."""

from rig.site import Site


class Imported(Site):
    """A site whose files `stb import` writes. Only the environment has the password."""

    def configure(self, extra="", port=None):
        self.port = port or self.db.server.port

    def run(self, *arguments, env=None, **options):
        secret = {"STREAMBUILD_CLICKHOUSE_PASSWORD": self.db.server.password}
        return super().run(*arguments, env=secret | (env or {}), **options)

    def connection(self):
        server = self.db.server
        return ("--host", "127.0.0.1", "--port", self.port, "--username", server.username)

    def take(self, **options):
        """Imports the database, and returns the report's line for each relation, by name."""
        self.report = self.json("import", *self.connection(), "--database", self.db.name, **options)
        return lines_of(self.report)

    def expect_nothing_to_build(self, **options):
        said = self.run("plan", "--changed", **options).stdout
        assert "No changes." in said, said
        return said


def lines_of(report):
    return {line["relation"]: line for line in report["relations"]}


def stored_tables(db):
    """The UUIDs of the user's tables, which stay as long as no row is copied."""
    return db.value("""SELECT groupArray(uuid) FROM system.tables WHERE database = currentDatabase()
                      AND endsWith(engine, 'MergeTree') AND NOT startsWith(name, '_stream')
                      AND NOT startsWith(name, '.tmp') """)


def inner_table(db, view):
    return f"`.inner_id.{db.tables()[view]}`"
