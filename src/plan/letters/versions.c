#include "plan/letters/versions.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/deployment_names.h"
#include "catalog/inventory.h"
#include "plan/changes/flaws.h"
#include "plan/flow/expiry.h"
#include "resource/source_kind.h"
#include "sql/parser.h"
#include "sql/table_engine.h"

#include <string.h>

#define REBUILD "a rebuild takes in the rows that its input still has"

typedef struct {
    const Catalog *catalog;
    const Manifest *manifest;
    const Triggers *triggers;
    const Inventory *inventory;
} Search;

const Column *version_input_column(const FedVersion *version, Role role)
{
    const char *name =
        source_is_adopted(version->source) ? version->source->roles[role] : role_columns[role];
    return name ? relation_column(version->input, name) : NULL;
}

static bool keeps_rows(Arena *arena, const Relation *table)
{
    return text_ends_with(table->engine, "MergeTree") &&
           !family_merges_rows(engine_family(arena, table->engine));
}

/* Whether a merge makes one row out of the values of several. */
static bool blends_rows(Arena *arena, const Relation *table)
{
    const char *family = engine_family(arena, table->engine);
    bool picks_rows =
        text_equal(family, "ReplacingMergeTree") || text_ends_with(family, "CollapsingMergeTree");
    return (family_merges_rows(family) && !picks_rows) || expiry_rolls_up(arena, table);
}

/* No trigger is known of a table in another database. */
static const Relation *input_of(const Search *search, const Model *model, const Relation *view)
{
    EACH(i, *search->triggers) {
        const Trigger *trigger = &search->triggers->items[i];
        if (text_equal(trigger->view, view->name) &&
            text_equal(trigger->view_database, view->database))
            return catalog_relation(search->catalog, trigger->table);
    }
    const char *name = model->driving ? input_relation(model->driving) : NULL;
    const Relation *input = name ? catalog_relation(search->catalog, name) : NULL;
    return input && input->adopted_as && relation_reads(view, input) ? input : NULL;
}

static const Source *source_behind(const Manifest *manifest, const Relation *table)
{
    EACH(i, manifest->sources) {
        if (text_equal(manifest->sources.items[i]->relation, relation_key(table)))
            return manifest->sources.items[i];
    }
    return NULL;
}

/* False unless both queries are of the form that resource/quarantine_query.c writes. */
static bool read_queries(Arena *arena, FedVersion *version)
{
    const char *text = version->outcomes.query;
    const SqlNode *good = sql_try_parse(arena, sql_parse_statement, version->view->query);
    const SqlNode *bad = sql_try_parse(arena, sql_parse_statement, text);
    const SqlNode *filter = bad ? sql_child(sql_first_select(bad), AST_WHERE) : NULL;
    if (!good || !filter || !sql_mentions(filter, "__stb_bad_1"))
        return false;
    SQL_CHILDREN(column, sql_child(sql_first_select(good), AST_COLUMNS)) {
        if (column->kind != AST_ALIAS || !relation_column(version->table, column->text))
            return false;
        PUSH(arena, version->columns, column->text);
    }
    version->shape = query_shape(good);
    version->outcomes.query =
        text_format(arena, "%.*s%s", (int)filter->span.start, text, text + filter->span.end);
    return true;
}

static bool feeds_views(const Search *search, const Relation *table)
{
    EACH(i, *search->triggers) {
        if (text_equal(search->triggers->items[i].table, table->name))
            return true;
    }
    return false;
}

/* Whether a row can be tested for expiry before it is in the table. */
static bool has_plain_expiry(Arena *arena, const FedVersion *version)
{
    const Relation *table = version->table;
    const SqlNode *ttl = table->ttl ? sql_try_parse(arena, sql_parse_ttl, table->ttl) : NULL;
    for (size_t i = 0; ttl && i < table->columns.count; i++) {
        const char *name = table->columns.items[i].name;
        if (sql_mentions(ttl, name) && !strings_contain(&version->columns, name))
            return false;
    }
    return !expiry_rolls_up(arena, table);
}

static void choose_proof(const Search *search, const Model *model, FedVersion *version)
{
    Arena *arena = search->catalog->arena;
    const Relation *table = version->table;
    bool is_last = !feeds_views(search, table);
    bool keeps_highest = text_equal(engine_family(arena, table->engine), "ReplacingMergeTree") &&
                         sql_local_engine(arena, table->engine_sql)->first;
    bool is_own = table->writers.count == 1 && !model->into && model->feeders.count == 0;
    version->proof = keeps_highest && is_last ? PROOF_NEEDLESS
                     : keeps_rows(arena, table) && is_own && has_plain_expiry(arena, version)
                         ? PROOF_TABLE
                         : PROOF_LETTERS;
    if (version->proof == PROOF_TABLE && !is_last)
        version->is_expired = expiry_test(arena, table);
    /* The TTL may go by when a row was made, and one that is made again looks new. */
    if (version->is_expired && version->shape.reads_clock)
        version->is_expired = LITERAL("1");
}

static void place_in_deployment(const Search *search, const char *id, FedVersion *version)
{
    const Catalog *catalog = search->catalog;
    const Deployment *deployment = map_get(&search->inventory->by_id, id);
    bool is_published =
        catalog_published(catalog, ordinary_name(catalog->arena, version->table->name)) ==
        version->table;
    version->decides = is_published || (deployment && deployment->state == STATE_STAGED);
    version->state = is_published ? "published" : version->decides ? "staged" : "superseded";
}

/* Its table is NULL unless `bad_view` records the model's letters, beside a view that works. */
static FedVersion version_of(const Search *search, const Model *model, const Relation *bad_view)
{
    const Catalog *catalog = search->catalog;
    const char *id = deployment_of(bad_view->name);
    if (!model->view || dead_letters_view_of(catalog->arena, catalog, model, id) != bad_view)
        return (FedVersion){0};
    const Relation *view = catalog_relation(
        catalog, id ? physical_name(catalog->arena, model->view, id) : model->view);
    const Relation *input = view && view->query ? input_of(search, model, view) : NULL;
    if (!input || !view->target || !view->target->engine || !bad_view->query)
        return (FedVersion){0};
    FedVersion version = {.table = view->target,
                          view,
                          input,
                          *bad_view,
                          .decides = true,
                          .source = source_behind(search->manifest, input)};
    if (id)
        place_in_deployment(search, id, &version);
    return version;
}

static bool has_role(Arena *arena, const FedVersion *version, Role role)
{
    return strings_contain(&version->columns, role_columns[role]) &&
           relation_has_role(arena, version->table, role) && version_input_column(version, role) &&
           (role != ROLE_OFFSET || has_role(arena, version, ROLE_PARTITION));
}

/* The most telling one that all deciding versions have, or ROLE_COUNT. */
static Role shared_role(Arena *arena, const ModelRetry *retry)
{
    static const Role best_first[] = {ROLE_OFFSET, ROLE_CURSOR, ROLE_TIMESTAMP, ROLE_LANDED_AT};
    for (size_t i = 0; i < COUNT(best_first); i++) {
        bool is_shared = true;
        EACH(j, retry->versions) {
            const FedVersion *version = &retry->versions.items[j];
            is_shared &= !version->decides || has_role(arena, version, best_first[i]);
        }
        if (is_shared)
            return best_first[i];
    }
    return ROLE_COUNT;
}

static bool refuse(ModelRetry *retry, const char *obstacle, const char *remedy)
{
    retry->obstacle = obstacle;
    retry->remedy = remedy;
    return false;
}

static bool check_source(Arena *arena, ModelRetry *retry, const Relation *input)
{
    Relations above = relation_upstream(arena, input);
    EACH(i, above) {
        if (above.items[i]->consumer_error)
            return refuse(retry,
                          text_format(arena, "'%s' is stuck, and will deliver its batch again",
                                      above.items[i]->name),
                          "'stb plan' says how to free the source; retry after that");
    }
    return true;
}

static bool check_version(const Search *search, ModelRetry *retry, const FedVersion *version)
{
    const Catalog *catalog = search->catalog;
    Arena *arena = catalog->arena;
    const char *owner = stamp_project(catalog, version->table);
    if (owner && !claims_name_this(catalog->claims, owner))
        return refuse(retry, text_format(arena, "it belongs to the project '%s'", owner),
                      "run the command in that project");
    if (catalog->topology.has_replicas || catalog->topology.kind != DATABASE_LOCAL ||
        engine_is_replicated(version->table->engine))
        return refuse(retry, "a replica may lag, and so seem to lack a row that it has been given",
                      REBUILD);
    if (!text_ends_with(version->input->engine, "MergeTree"))
        return refuse(retry,
                      text_format(arena, "its input '%s' is a %s table, which cannot be read again",
                                  version->input->name, version->input->engine),
                      "a rebuild takes in the rows that its source still has");
    if (blends_rows(arena, version->input))
        return refuse(retry,
                      text_format(arena,
                                  "its input '%s' merges the values of several rows into one",
                                  version->input->name),
                      REBUILD);
    if (version->shape.combines)
        return refuse(retry, "its query makes a row from several messages, and a letter names one",
                      REBUILD);
    return check_source(arena, retry, version->input);
}

static bool collect(const Search *search, ModelRetry *retry)
{
    Arena *arena = search->catalog->arena;
    const Relations *writers = &catalog_metadata(search->catalog, DEAD_LETTERS_TABLE)->writers;
    static const char *const states[] = {NULL, "published", "staged", "superseded"};
    for (size_t rank = 0; rank < COUNT(states); rank++) {
        EACH(i, *writers) {
            FedVersion version = version_of(search, retry->model, writers->items[i]);
            if (!version.table || !text_equal(version.state, states[rank]))
                continue;
            if (read_queries(arena, &version))
                PUSH(arena, retry->versions, version);
            else if (version.decides)
                return refuse(retry, "its live views are not as stb writes them", REBUILD);
        }
    }
    return (retry->versions.count > 0 && retry->versions.items[0].decides) ||
           refuse(retry, "it has no live views that quarantine",
                  "a build has replayed its rows, or will; 'stb dead-letters purge' deletes the "
                  "letters");
}

static bool has_one_message_a_place(Arena *arena, const ModelRetry *retry,
                                    const FedVersion *version)
{
    const Source *source = retry->model->source;
    return (retry->role == ROLE_OFFSET || retry->role == ROLE_CURSOR) &&
           !retry->model->mixes_streams && keeps_rows(arena, version->input) &&
           !(source_is_managed(source) && strpbrk(source->kafka.topic, ",^"));
}

static bool find(const Search *search, ModelRetry *retry)
{
    Arena *arena = search->catalog->arena;
    const Fingerprint *record = map_get(&search->catalog->fingerprints, retry->model->name);
    if (record && record->is_unfinished)
        return refuse(retry, "its last build is unfinished", REBUILD);
    if (!collect(search, retry))
        return false;
    retry->role = shared_role(arena, retry);
    if (retry->role == ROLE_COUNT)
        return refuse(retry,
                      "it keeps no replay column, so its letters do not say where their rows came "
                      "from",
                      REBUILD "; have it select its source's replay columns, such as "
                              "_replay_partition and _replay_offset, for the next time");
    size_t kept = 0;
    EACH(i, retry->versions) {
        FedVersion version = retry->versions.items[i];
        if (!has_role(arena, &version, retry->role))
            continue;
        if (!check_version(search, retry, &version))
            return false;
        choose_proof(search, retry->model, &version);
        version.has_one_message_a_place = has_one_message_a_place(arena, retry, &version);
        retry->versions.items[kept++] = version;
    }
    retry->versions.count = kept;
    return true;
}

void versions_find(RowRetry *retry, const Manifest *manifest, const Triggers *triggers)
{
    Search search = {retry->catalog, manifest, triggers, inventory_take(retry->catalog)};
    size_t count = 0;
    EACH(i, retry->models) {
        ModelRetry *model = retry->models.items[i];
        if (!find(&search, model))
            model->versions.count = 0;
        EACH(j, model->versions)
            model->versions.items[j].number = count++;
    }
}
