"""CSV files as tables."""

import json

import pytest
from rig.findings import expect_finding, model, write

CSV = "seeds/places.csv"
YAML = "seeds/places.yml"
TYPES = "schema: {people: Nullable(UInt32), since: Date, rate: 'Decimal(9, 2)'}\n"
ROWS = [
    ["007", "Köln, am Rhein", 1000, "2024-02-29", 1.5],
    ["010", 'a "b"; c\nd', None, "1999-12-31", -0.25],
    ["\\N", "O'Neil \\", 0, "2031-01-01", 3],
]
COMMAS = """zip,name,people,since,rate
007,"Köln, am Rhein",1000,2024-02-29,1.50
010,"a ""b""; c
d",,1999-12-31,-0.25
\\N,O'Neil \\,0,2031-01-01,3
"""
SEMICOLONS = """zip;name;people;since;rate
007;Köln, am Rhein;1000;2024-02-29;1.50
;;;;

010;"a ""b""; c
d";;1999-12-31;-0.25
\\N;O'Neil \\;0;2031-01-01;3
;;;;
"""
QUOTED = """ "zip" , "name","people","since","rate"
 "007" , "Köln, am Rhein" , 1000 ,"2024-02-29","1.50"
"010","a ""b""; c
d","","1999-12-31","-0.25"
"","","","",""
"\\N","O'Neil \\","0","2031-01-01","3\""""
SAVED = {
    "commas": COMMAS.encode(),
    "windows": COMMAS.replace("\n", "\r\n").encode("utf-8-sig"),
    "semicolons": SEMICOLONS.replace("\n", "\r\n").encode("utf-8-sig"),
    "announced": f"sep=;\n{SEMICOLONS}".encode(),
    "tabs": SEMICOLONS.replace(";", "\t").replace('"\t c', '"; c').encode(),
    "spaced_tabs": SEMICOLONS.replace(";", " \t ").replace('" \t  c', '"; c').encode(),
    "quoted": QUOTED.encode(),
}


def test_a_file_loads_the_same_however_it_was_saved(site):
    site.model("everything", "SELECT 1::UInt8 AS one", "kind view")
    for name, content in SAVED.items():
        site.write(f"seeds/{name}.csv", content)
        site.write(f"seeds/{name}.yml", TYPES)
    site.write("seeds/bare.csv", b"zip,n\n007,1.0\n")
    site.write("seeds/none.csv", "código postal,n")
    site.build()
    for name in SAVED:
        assert site.db.rows(f"SELECT * FROM tbl__{name} ORDER BY zip") == ROWS, name
    assert site.db.rows("SELECT * FROM tbl__bare") == [["007", "1.0"]]
    assert site.db.rows("SELECT `código postal` FROM tbl__none") == []

    site.write("seeds/commas.csv", SAVED["windows"])
    assert site.scope("--changed") == {}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({CSV: "a,b\n1,2\n1,2,¦3\n"}, "3 cells, and the first row names 2"),
        ({CSV: "a;b\n¦1,2\n"}, "1 cell, and the first row names 2"),
        ({CSV: 'a,b\n1,¦"x\n2,3\n'}, "never closed"),
        ({CSV: 'a,b\n1,¦"x"y\n'}, "after its closing quote"),
        ({CSV: "a,¦a\n1,2\n"}, "two columns 'a'"),
        ({CSV: "a,¦,c\n1,2,3\n"}, "column 2 has no name"),
        ({CSV: b"\n\n"}, "empty"),
        ({CSV: "name\nx\n", YAML: "schema: {¦nme: String}"}, "did you mean 'name'"),
    ],
)
def test_a_mistake_in_the_file_is_named_where_it_stands(project, files, words):
    expect_finding(project, files, "DISCOVERY-030", words)


def test_a_file_in_another_encoding_is_named(project):
    expect_finding(project, {CSV: "name\nKöln\n".encode("cp1252")}, "DISCOVERY-003", "UTF-8")


def test_a_seed_drives_nothing(project):
    files = {CSV: "a\n1\n", **model(query='SELECT a::String AS a FROM ¦__ref("places")')}
    expect_finding(project, files, "GRAPH-003", "nothing is inserted")


def test_check_points_at_each_value_that_its_type_would_distort(project):
    cells = {
        "UInt8": ("255", "256"),
        "Nullable(Int8)": ("", "x"),
        "Int32": ("1", ""),
        "Float64": ("1.5", "1,5"),
        "Decimal(9, 2)": ("1.55", "1.555"),
        "Date": ("2024-02-29", "2023-02-29"),
        "Nullable(Date)": ("", "1926-02-01"),
        "DateTime('UTC')": ("2024-02-01T10:00:00", "01/02/2024 10:00"),
        "Enum8('a' = 1)": ("a", "b"),
        "Array(UInt8)": ("[1, 2]", "[1"),
        "Array(Int8)": ("[-1, 0, 10]", "[1, 300]"),
        "Array(Float64)": ("[1.50, 10.0]", "[x]"),
        "Array(Date)": ("['2024-02-29']", "['2024-02-30']"),
        "DateTime64(3)": ("2024-12-31 10:00:00.50", "2024-12-31 10:00:00.1234"),
        "DateTime64(1)": ("2024-12-31T10:00:00.5+02:00", "2024-12-31T10:00:00.55Z"),
        "Nullable(DateTime('Europe/Berlin'))": ("2024-03-31", "2024-03-31 02:30:00"),
    }
    rows = [[good for good, _ in cells.values()] for _ in range(len(cells) + 3)]
    for column, (_, bad) in enumerate(cells.values()):
        rows[column + 1][column] = f"¦{bad}"
    names = [f"c{n}" for n in range(len(cells))]
    schema = json.dumps({"schema": dict(zip(names, cells, strict=True))})
    places = write(project, {CSV: "\n".join(map(";".join, [names, *rows])), YAML: schema})
    findings = project.json("check", code=1)["diagnostics"]
    assert [(found["file"], found["line"], found["column"]) for found in findings] == places


def test_an_edit_reloads_it_and_a_bad_one_changes_nothing(site):
    site.adopted_project()
    site.write(CSV, "k,weight\n1,10\n2,20\n")
    site.write(YAML, "schema: {k: UInt8, weight: Int64}")
    site.model(
        "weighed",
        """SELECT r.id::UInt64 AS id, p.weight::Int64 AS w FROM __source("feed") AS r
           JOIN __ref("places", ref_type="reference") AS p ON p.k = r.k""",
    )
    total = "SELECT sum(w) FROM tbl__weighed"
    site.build()
    assert site.db.value(total) == 60

    site.edit(CSV, "20", "2O")
    assert "places.csv:3:3: error" in site.refused("--changed")
    site.edit(CSV, "2O", "200")
    assert site.scope("--changed") == {"places": "changed", "weighed": "downstream_of_selected"}
    assert "+2,200" in site.run("plan", "--changed").stdout.replace("+ ", "+")
    site.build("--changed")
    assert (site.db.value(total), site.warnings("--changed")) == (420, {})

    site.edit(CSV, "200", "1")
    site.build("--changed", "--no-replay")
    site.add_rides(12, 1)
    assert (site.db.value(total), site.scope("--changed")) == (421, {})
