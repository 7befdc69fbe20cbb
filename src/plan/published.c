#include "plan/published.h"

#include "base/diff.h"
#include "base/hash.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/ledger.h"
#include "plan/dead_letters.h"
#include "plan/planner.h"
#include "plan/staging.h"
#include "resource/render.h"
#include "sql/canonical.h"
#include "sql/lexer.h"
#include "sql/table_engine.h"

const char *relation_fingerprint(Arena *arena, const Model *model)
{
    Render how = {.arena = arena};
    return hash_text(arena, model->kind->has_table ? render_table(&how, model->relation,
                                                                  model_table_spec(arena, model))
                                                   : render_query(&how, model));
}

/* The query is recorded in full, so only the schedule is left to notice. */
const char *view_fingerprint(Arena *arena, const Model *model)
{
    const char *refresh = model_refresh(arena, model);
    return hash_text(arena, refresh ? refresh : "");
}

const Relation *published_input(const Catalog *catalog, const Input *input)
{
    return input->model ? catalog_published(catalog, input->model->relation)
                        : catalog_relation(catalog, input->source->relation);
}

static void add_part(Arena *arena, Strings *lines, const char *part, const char *live,
                     const char *declared)
{
    PUSH(arena, *lines,
         text_format(arena, "~ %s: %s -> %s", part, live ? live : "none",
                     declared ? declared : "none"));
}

/* A server may fill in a Keeper path, or put its own replicated engine in a plain one's place, so
 * replication counts only where the model asks for it and the table lacks it. */
static bool is_same_engine(Arena *arena, const char *live, const char *declared)
{
    if (sql_engines_equal(live, declared))
        return true;
    const SqlNode *left = sql_local_engine(arena, live), *right = sql_local_engine(arena, declared);
    return left && right && !text_starts_with(live, engine_family(arena, live)) &&
           text_equal(sql_canonical(arena, left), sql_canonical(arena, right));
}

static bool is_in_order(const Model *model, const Relation *table)
{
    EACH(i, model->columns) {
        if (!text_equal(model->columns.items[i].name, table->columns.items[i].name))
            return false;
    }
    return true;
}

Strings table_shape_diff(Arena *arena, const Model *model, const Relation *table)
{
    Strings lines = change_column_diff(arena, model, table);
    if (lines.count == 0 && !is_in_order(model, table))
        PUSH(arena, lines, "~ the order of the columns");
    const char *order_by = strings_join(arena, &model->order_by, ", ");
    if (!is_same_engine(arena, table->engine_sql ? table->engine_sql : table->engine,
                        model->engine))
        add_part(arena, &lines, "engine", table->engine_sql, model->engine);
    if (!sql_keys_equal(table->order_by, order_by))
        add_part(arena, &lines, "order_by", table->order_by, order_by);
    if (!sql_keys_equal(table->partition_by, model->partition_by))
        add_part(arena, &lines, "partition_by", table->partition_by, model->partition_by);
    return lines;
}

/* A setting's value as the catalog's is kept: its tokens' values, joined. */
static const char *plain_value(Arena *arena, const char *sql)
{
    Buf value = {.arena = arena};
    SqlLexer lexer = sql_lexer(span_of_text(arena, sql));
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;)
        buf_add(&value, sql_token_value(arena, token, NULL));
    return buf_text(&value);
}

/* The server adds settings of its own. One that the model lacks is such a default, unless the
 * model has been edited since the table was made. */
static void add_settings_diff(Arena *arena, Strings *lines, const Model *model,
                              const Relation *table, bool was_edited)
{
    EACH(i, model->settings) {
        const Setting *declared = &model->settings.items[i];
        const char *live = settings_find(&table->settings, declared->name);
        if (!live || !setting_values_equal(live, plain_value(arena, declared->value)))
            add_part(arena, lines, declared->name, live, declared->value);
    }
    for (size_t i = 0; was_edited && i < table->settings.count; i++) {
        const Setting *live = &table->settings.items[i];
        bool is_default =
            text_equal(live->name, "index_granularity") && text_equal(live->value, "8192");
        if (!is_default && !settings_find(&model->settings, live->name))
            add_part(arena, lines, live->name, live->value, NULL);
    }
}

static SchemaChange classify(const Strings *column_diff)
{
    SchemaChange worst = SCHEMA_SAME;
    EACH(i, *column_diff) {
        char sign = column_diff->items[i][0];
        SchemaChange own = sign == '+'   ? SCHEMA_ADDED
                           : sign == '-' ? SCHEMA_REMOVED
                                         : SCHEMA_RETYPED;
        worst = own > worst ? own : worst;
    }
    return worst;
}

static void compare_table(Arena *arena, const Ledger *ledger, Candidate *candidate)
{
    const Model *model = candidate->model;
    const Relation *table = candidate->published;
    Strings columns = change_column_diff(arena, model, table);
    candidate->schema = classify(&columns);

    Strings *lines = &candidate->change.schema_diff;
    *lines = table_shape_diff(arena, model, table);
    if (!sql_ttls_equal(table->ttl, model->ttl))
        add_part(arena, lines, "ttl", table->ttl, model->ttl);
    const ObjectRecord *record = map_get(&ledger->objects, table->name);
    add_settings_diff(arena, lines, model, table,
                      !record ||
                          !text_equal(record->fingerprint, relation_fingerprint(arena, model)));
}

static void compare_row_policy(Arena *arena, const Catalog *catalog, Candidate *candidate)
{
    const Model *model = candidate->model;
    bool was_on =
        dead_letters_view_of(arena, catalog, model, deployment_of(candidate->published->name));
    if (was_on != (model->dead_letter_view != NULL))
        add_part(arena, &candidate->change.schema_diff, "on_row_error", row_error_names[was_on],
                 row_error_names[!was_on]);
}

static void compare_query(Arena *arena, const ObjectRecord *record, Change *change)
{
    enum { CONTEXT_LINES = 3 };
    if (!record || !*record->query)
        return;
    Fingerprint *previous = NEW(arena, Fingerprint);
    *previous = (Fingerprint){record->query, .hash = hash_text(arena, record->query)};
    change->previous = previous;
    change->status = sql_statements_equal(record->query, change->sql) ? SQL_UNCHANGED : SQL_CHANGED;
    if (change->status == SQL_CHANGED)
        change->sql_diff = diff_lines(arena, record->query, change->sql, CONTEXT_LINES);
}

/* Why a published model that is as the project says still has to be replaced, or NULL. */
static const char *find_fault(Arena *arena, const Catalog *catalog, const Candidate *candidate,
                              const Relation *reader)
{
    const Model *model = candidate->model;
    if (candidate->change.flaw)
        return candidate->change.flaw;
    if (!reader)
        return "its materialized view is missing";
    if (model->dead_letter_view && !catalog_metadata(catalog, DEAD_LETTERS_TABLE))
        return "the table of its dead letters is missing";
    EACH(i, reader->reads) {
        const Relation *read = reader->reads.items[i];
        if (deployment_of(read->name) &&
            catalog_published(catalog, ordinary_name(arena, read->name)) != read)
            return text_format(arena, "it reads %s, which is no longer published", read->name);
    }
    const ObjectRecord *record = map_get(&catalog->ledger->objects, reader->name);
    if (reader->is_refreshable && record &&
        !text_equal(record->fingerprint, view_fingerprint(arena, model)))
        return "its refresh schedule changed";
    return NULL;
}

void candidate_compare(Arena *arena, const Catalog *catalog, Candidate *candidate)
{
    const Model *model = candidate->model;
    Change *change = &candidate->change;
    change->sql = render_query(&(Render){.arena = arena}, model);
    change->hash = hash_text(arena, change->sql);
    candidate->type = CHANGE_CREATE;
    const Relation *published = catalog_published(catalog, model->relation);
    if (!published || relation_is(published, "View") != (!model->kind->has_table))
        return;

    candidate->published = published;
    const Relation *reader = published;
    if (model->kind->has_table) {
        reader = candidate->published_view = physical_writer(published);
        compare_table(arena, catalog->ledger, candidate);
        compare_row_policy(arena, catalog, candidate);
    }
    compare_query(arena, reader ? map_get(&catalog->ledger->objects, reader->name) : NULL, change);
    change->flaw = cluster_model_flaw(catalog, published);
    if (!change->flaw)
        change->flaw = dead_letters_flaw(
            catalog, dead_letters_view_of(arena, catalog, model, deployment_of(published->name)));
    if (!model->kind->has_table && !change->previous)
        return;
    bool differs = change->status == SQL_CHANGED || change->schema_diff.count > 0;
    candidate->fault = differs ? NULL : find_fault(arena, catalog, candidate, reader);
    candidate->type = differs || candidate->fault ? CHANGE_REBUILD : CHANGE_NO_OP;
}
