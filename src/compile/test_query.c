/* A test as one query: its own CTEs, a CTE for each model that it runs, its assertions, and then
 * the differences. */
#include "base/text.h"
#include "compile/statements.h"
#include "resource/render.h"
#include "sql/quote.h"

typedef struct {
    Arena *arena;
    const SqlTest *test;
    Splice splice;
    Sql shadowed; /* the CTEs that have to be repeated around each mock, or NULL */
} Assembly;

static const char *model_cte(Arena *arena, const char *name)
{
    return text_format(arena, "__stb_model__%s", name);
}

/* ClickHouse resolves the names inside a CTE where it is read, not where it is defined. A mock
 * that reads the test's `base` would get the `base` of the model that reads the mock. */
static Sql shadowed_parts(Arena *arena, const SqlTest *test)
{
    SqlList parts = {0};
    EACH(i, test->parts) {
        if (test->parts.items[i].is_shadowed)
            PUSH(arena, parts, sql_parsed(span_text(arena, test->parts.items[i].query.text)));
    }
    return parts.count > 0 ? sql_join(arena, &parts, LITERAL(", ")) : NULL;
}

static Replacement replace_for_test(const Ref *ref, const Input *input, const void *context)
{
    const Assembly *assembly = context;
    Arena *arena = assembly->arena;
    const char *mock = map_get(&assembly->test->mocks, input->name);
    Sql cte = SQL_FORMAT(arena, "?", NAME(mock ? mock : model_cte(arena, input->name)));
    if (mock && assembly->shadowed)
        cte = SQL_FORMAT(arena, "(WITH ? SELECT * FROM ?)", assembly->shadowed, cte);
    if (ref->is_lookup)
        return render_lookup_in(arena, ref, input, cte);
    return (Replacement){render_aliased(arena, cte, ref, input), .is_table = false};
}

static void put(Assembly *assembly, Span origin, const char *sql)
{
    splice_replace(&assembly->splice, origin, sql);
}

static void put_parts(Assembly *assembly, const Manifest *manifest, bool assertions,
                      const char **separator)
{
    EACH(i, assembly->test->parts) {
        const TestPart *part = &assembly->test->parts.items[i];
        if (part->is_assertion != assertions)
            continue;
        put(assembly, assembly->test->span, *separator);
        Map inputs = manifest_inputs_of(assembly->splice.text.arena, manifest, &part->query);
        render_splice(&assembly->splice, &part->query, &inputs, replace_for_test, assembly);
        *separator = ",\n";
    }
}

static Sql declared_type(const Model *model, const char *name)
{
    const Column *column = columns_find(&model->table_columns, name);
    return column ? sql_parsed(column->type) : NULL;
}

/* A column that the query does not select is worked out as the table would. */
static Sql table_column_list(Arena *arena, const Model *owner, const Model *stream)
{
    SqlList columns = {0};
    EACH(i, owner->table_columns) {
        const Column *column = &owner->table_columns.items[i];
        PUSH(arena, columns,
             columns_find(&stream->columns, column->name)
                 ? SQL_FORMAT(arena, "?", NAME(column->name))
                 : SQL_FORMAT(arena, "CAST((?) AS ?) AS ?", sql_parsed(column->default_sql),
                              sql_parsed(column->type), NAME(column->name)));
    }
    return sql_join(arena, &columns, LITERAL(", "));
}

/* Its CTE has the rows of its table: with the derived columns, and with those of its feeders. */
static void put_model(Assembly *assembly, const Model *model)
{
    Arena *arena = assembly->arena;
    Span span = assembly->test->span;
    bool is_wrapped = model->table_columns.count > model->columns.count || model->feeders.count > 0;
    put(assembly, span,
        sql_text(SQL_FORMAT(arena, ",\n? AS (\n", NAME(model_cte(arena, model->name)))));
    if (is_wrapped)
        put(assembly, span,
            sql_text(
                SQL_FORMAT(arena, "SELECT ? FROM (\n", table_column_list(arena, model, model))));
    Map inputs = render_inputs_of(arena, model);
    render_splice(&assembly->splice, &model->query, &inputs, replace_for_test, assembly);
    if (is_wrapped)
        put(assembly, span, "\n)");
    EACH(i, model->feeders) {
        const Model *feeder = model->feeders.items[i];
        Replacement rows =
            replace_for_test(&(Ref){0}, &(Input){feeder->name, .model = feeder}, assembly);
        put(assembly, span,
            sql_text(SQL_FORMAT(arena, "\nUNION ALL SELECT ? FROM ?",
                                table_column_list(arena, model, feeder), rows.sql)));
    }
    put(assembly, span, "\n)");
}

/* One side's columns under names of our own, which no alias of the author's can shadow. A model's
 * values become text here, once they have its types, so that a NULL where the type allows none is
 * a difference and not an error. The hour that the end of summer time repeats reads the same twice,
 * so times are also compared as bytes. */
static Sql side_columns(Arena *arena, const Expectation *expectation)
{
    SqlBuf out = {.arena = arena}, times = {.arena = arena};
    EACH(i, expectation->columns) {
        const char *name = expectation->columns.items[i];
        Sql type = expectation->model ? declared_type(expectation->model, name) : NULL;
        if (type)
            SQL(&out, "if(isNull(?), NULL, toString(CAST(? AS ?)))", NAME(name), NAME(name), type);
        else
            SQL(&out, "?", NAME(name));
        SQL(&out, " AS __stb_?, ", NUMBER(i + 1));
        if (type && sql_type_facts(arena, sql_text(type)).holds_times)
            SQL(&times, "if(isNull(?), '', formatRow('RowBinary', CAST(? AS ?))) || ", NAME(name),
                NAME(name), type);
    }
    SQL(&out, "?'' AS __stb_times", sql_built(&times));
    return sql_built(&out);
}

/* Each actual row counts +1 and each expected one -1; what does not cancel out is a difference.
 * Rows are grouped as text, which works for types that GROUP BY refuses. */
static Sql comparison_sql(Arena *arena, const Expectation *expectation, size_t position)
{
    const Model *model = expectation->model;
    Sql columns = side_columns(arena, expectation);
    SqlBuf values = {.arena = arena};
    EACH(i, expectation->columns)
        SQL(&values, "?toString(__stb_?)", LITERAL_IF(i, ", "), NUMBER(i + 1));
    return SQL_FORMAT(arena,
                      "SELECT toUInt32(?) AS expectation,\n"
                      "    if(sum(__stb_side) < 0, 'missing', 'unexpected') AS difference,\n"
                      "    CAST([?] AS Array(Nullable(String))) AS row_values,\n"
                      "    toUInt64(abs(sum(__stb_side))) AS row_count\n"
                      "  FROM (\n"
                      "    SELECT ?, toInt8(1) AS __stb_side FROM ?\n"
                      "    UNION ALL\n"
                      "    SELECT ?, toInt8(-1) AS __stb_side FROM ?\n"
                      "  )\n"
                      "  GROUP BY row_values, __stb_times\n"
                      "  HAVING row_count > 0",
                      NUMBER(position), sql_built(&values), columns,
                      NAME(model ? model_cte(arena, model->name) : MACRO_ACTUAL), columns,
                      NAME(expectation->cte));
}

static Sql assertion_sql(Arena *arena, const Expectation *expectation, size_t position)
{
    return SQL_FORMAT(arena,
                      "SELECT toUInt32(?) AS expectation, 'assertion' AS difference,\n"
                      "    CAST([__stb_row] AS Array(Nullable(String))) AS row_values,\n"
                      "    count() AS row_count\n"
                      "  FROM (SELECT formatRowNoNewline('JSONEachRow', *) AS __stb_row FROM ?)\n"
                      "  GROUP BY __stb_row",
                      NUMBER(position), NAME(expectation->cte));
}

Document *render_test(Arena *arena, const Manifest *manifest, const SqlTest *test)
{
    Assembly assembly = {arena, test, {.text.arena = arena}, shadowed_parts(arena, test)};
    const char *separator = test->is_recursive ? "WITH RECURSIVE\n" : "WITH\n";
    put_parts(&assembly, manifest, false, &separator);
    EACH(i, test->chain)
        put_model(&assembly, test->chain.items[i]);
    put_parts(&assembly, manifest, true, &separator);

    put(&assembly, test->span,
        "\nSELECT expectation, difference, row_values, row_count\nFROM (\n  ");
    EACH(i, test->expectations) {
        const Expectation *expectation = &test->expectations.items[i];

        if (i > 0)
            put(&assembly, test->span, "\n  UNION ALL\n  ");
        put(&assembly, expectation->span,
            sql_text(expectation->columns.count ? comparison_sql(arena, expectation, i)
                                                : assertion_sql(arena, expectation, i)));
    }
    put(&assembly, test->span, "\n)\nORDER BY expectation, difference, row_values");
    return splice_finish(&assembly.splice);
}
