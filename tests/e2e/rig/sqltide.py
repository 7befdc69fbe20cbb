"""Databases as SQLTide leaves them: the Python StreamBuild's tables, under another prefix."""

OWN, SQLTIDE = "_streambuild_", "_sqltide_"


def named(db, prefix):
    return {name.removeprefix(prefix) for name in db.tables() if name.startswith(prefix)}


def rename_records(db):
    for stem in named(db, OWN):
        db.run(f"RENAME TABLE {OWN}{stem} TO {SQLTIDE}{stem}")
