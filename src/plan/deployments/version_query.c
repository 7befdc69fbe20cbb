#include "plan/deployments/version_query.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "compile/statements.h"
#include "plan/codes.h"
#include "plan/deployments/codes.h"
#include "plan/deployments/promote.h"
#include "resource/all_table.h"
#include "resource/render.h"
#include "sql/lexer.h"
#include "sql/parser.h"
#include "sql/quote.h"

#include <stdlib.h>
#include <string.h>

Version version_published(const Inventory *inventory)
{
    return (Version){"what is published", inventory->live};
}

static Map bindings_after_promotion(const Inventory *inventory, const Deployment *deployment)
{
    Map bindings = {.arena = inventory->arena};
    EACH(i, inventory->live.entries)
        map_put(&bindings, inventory->live.entries.items[i].key,
                inventory->live.entries.items[i].value);
    Strings renamed = inventory_renamed(inventory, deployment);
    EACH(i, renamed)
        map_put(&bindings, renamed.items[i], NULL);
    return bindings;
}

/* Its models and the published ones above them then do not belong together. */
static void warn_of_stale_inputs(const Inventory *inventory, Diags *diags, const char *id)
{
    Diags refusals = {.arena = diags->arena};
    plan_promotion(inventory, &refusals, id);
    EACH(i, refusals.list) {
        const Diag *refusal = refusals.list.items[i];
        if (text_equal(refusal->code, CODE_STALE_UPSTREAM))
            diag_warning(diags, refusal->code, NOWHERE, "%s", refusal->message)->hint =
                refusal->hint;
    }
}

bool version_of_deployment(const Inventory *inventory, Diags *diags, const char *id,
                           Version *version)
{
    const Deployment *deployment = inventory_find(inventory, diags, id);
    if (!deployment || !deployment_check_complete(diags, deployment, "read"))
        return false;
    *version =
        (Version){text_format(inventory->arena, "deployment %s", deployment->id),
                  deployment->publication ? inventory_recorded(inventory, deployment->publication)
                                          : bindings_after_promotion(inventory, deployment)};
    EACH(i, deployment->members)
        map_put(&version->bindings, deployment->members.items[i].name,
                deployment->members.items[i].physical);
    if (!deployment->publication)
        warn_of_stale_inputs(inventory, diags, deployment->id);
    return true;
}

bool version_query_parse(VersionQuery *query, Span text, bool may_have_format)
{
    SqlLexer lexer = sql_lexer(text);
    SqlToken first = sql_scan_significant(&lexer);
    if (!sql_token_is(first, "SELECT") && !sql_token_is(first, "WITH") &&
        !sql_token_is(first, "FROM") && !sql_token_is(first, "(")) {
        diag_hint(diag_error(query->diags, CODE_BAD_REQUEST, first.span,
                             "only a SELECT can be run on a deployment"),
                  "'stb deployment show' names its tables, and 'stb deployment diff' compares "
                  "their columns");
        return false;
    }
    query->tree = sql_parse_statement(query->diags, text);
    const SqlNode *format = query->tree ? sql_child(query->tree, AST_FORMAT) : NULL;
    if (format && !may_have_format) {
        diag_error(query->diags, CODE_BAD_REQUEST, format->span,
                   "a query whose answers are compared cannot choose a format");
        return false;
    }
    return query->tree != NULL;
}

typedef struct {
    const VersionQuery *query;
    const Version *version;
    Arena *arena;
    Map reported;
} Resolver;

/* `physical` if it can be read; otherwise that is reported. */
static const char *checked(Resolver *resolver, const char *name, const char *physical)
{
    if (physical && catalog_relation(resolver->query->inventory->catalog, physical))
        return physical;
    if (map_get(&resolver->reported, name))
        return NULL;
    map_put(&resolver->reported, name, name);
    const char *title = resolver->version->title;
    if (physical)
        diag_error(resolver->query->diags, CODE_NOT_IN_VERSION, NOWHERE,
                   "in %s, '%s' is '%s', which has been dropped", title, name, physical);
    else
        diag_error(resolver->query->diags, CODE_NOT_IN_VERSION, NOWHERE, "there is no '%s' in %s",
                   name, title);
    return NULL;
}

/* The records say which it is if the model has had another relation_name. */
static const char *physical_of_model(const Resolver *resolver, const Model *model)
{
    const Map *bindings = &resolver->version->bindings;
    const char *physical = map_get(bindings, model->relation);
    for (size_t i = 0; !physical && i < bindings->entries.count; i++) {
        const char *other = bindings->entries.items[i].value;
        const ObjectRecord *record =
            other ? map_get(&resolver->query->inventory->ledger->objects, other) : NULL;
        if (record && text_equal(record->model, model->name))
            physical = other;
    }
    return physical;
}

static Sql stand_in(const Input *input, void *context)
{
    Resolver *resolver = context;
    const Config *config = resolver->query->config;
    if (!input->model || input->model->pipeline->mode != MODE_VIRTUAL)
        return NULL;
    const Model *model = input->model->into ? input->model->into : input->model;
    const char *name = checked(resolver, model->name, physical_of_model(resolver, model));
    if (name && config->cluster && model->kind->has_table)
        name = shards_all_name(resolver->arena, name);
    return name ? SQL_FORMAT(resolver->arena, "?.?", NAME(config->database), NAME(name)) : NULL;
}

static bool is_stable_name(const Resolver *resolver, const char *name)
{
    return map_get(&resolver->version->bindings, name) ||
           map_get(&resolver->query->inventory->live, name);
}

/* The stable name that `name` is, or reads on all shards; or NULL. */
static const char *stable_name_behind(const Resolver *resolver, const char *name)
{
    if (is_stable_name(resolver, name))
        return name;
    if (!resolver->query->config->cluster || !text_ends_with(name, ALL_SUFFIX))
        return NULL;
    const char *local = text_copy_bytes(resolver->arena, name, strlen(name) - strlen(ALL_SUFFIX));
    return is_stable_name(resolver, local) ? local : NULL;
}

/* Somebody's own view names the stable views itself, out of our reach. */
static void warn_of_own_view(const Resolver *resolver, const SqlNode *place, const char *name)
{
    const Inventory *inventory = resolver->query->inventory;
    const Relation *view = catalog_relation(inventory->catalog, name);
    Map seen = {.arena = resolver->arena};
    if (relation_is(view, "View"))
        map_put(&seen, name, view);
    EACH(i, seen.entries) {
        const Relation *next = seen.entries.items[i].value;
        const char *stable = stable_name_behind(resolver, relation_key(next));
        if (stable && !text_equal(map_get(&inventory->live, stable),
                                  map_get(&resolver->version->bindings, stable))) {
            diag_warning(resolver->query->diags, CODE_VIEW_READS_PUBLISHED, place->span,
                         "'%s' is no model, so it reads the published '%s' and not that of %s",
                         name, stable, resolver->version->title);
            return;
        }
        EACH(j, next->reads) {
            if (text_equal(next->reads.items[j]->database, inventory->catalog->database))
                map_put(&seen, next->reads.items[j]->name, next->reads.items[j]);
        }
    }
}

/* Whether it is a name that stands for a table of the target's database. */
static bool names_relation(const SqlNode *node, const char *database)
{
    const SqlNode *parent = node->parent;
    if (node->kind != AST_NAME || node->is_verbatim || sql_find_cte(node))
        return false;
    bool is_set = parent->kind == AST_OPERATOR && node == parent->last &&
                  (text_equal(parent->text, "IN") || text_ends_with(parent->text, " IN"));
    if (!is_set && (parent->kind != AST_TABLE || node != parent->first))
        return false;
    return !node->first || (node->first == node->last && text_equal(node->text, database));
}

static int compare_starts(const void *a, const void *b)
{
    uint32_t left = (*(const SqlNode *const *)a)->span.start,
             right = (*(const SqlNode *const *)b)->span.start;
    return (left > right) - (left < right);
}

static SqlNodes find_relation_names(const Resolver *resolver)
{
    SqlNodes names = {0};
    SQL_WALK(node, resolver->query->tree) {
        if (names_relation(node, resolver->query->config->database))
            PUSH(resolver->arena, names, node);
    }
    if (names.count > 1)
        qsort((void *)names.items, names.count, sizeof(const SqlNode *), compare_starts);
    return names;
}

/* NULL to leave it. The written name becomes an alias, so that qualified columns still resolve. */
static Sql replacement_of(Resolver *resolver, const SqlNode *node)
{
    Arena *arena = resolver->arena;
    const char *written = sql_name_last(node), *stable = stable_name_behind(resolver, written);
    if (!stable) {
        warn_of_own_view(resolver, node, written);
        return NULL;
    }
    const char *name = checked(resolver, stable, map_get(&resolver->version->bindings, stable));
    if (!name)
        return NULL;
    Sql table = SQL_FORMAT(arena, "?.?", NAME(resolver->query->config->database),
                           NAME(stable == written ? name : shards_all_name(arena, name)));
    return node->parent->kind == AST_TABLE && !node->parent->text
               ? SQL_FORMAT(arena, "? AS ?", table, NAME(written))
               : table;
}

static Span replace_relation_names(Resolver *resolver)
{
    Splice splice = {.text.arena = resolver->arena};
    Span rest = resolver->query->tree->span;
    SqlNodes names = find_relation_names(resolver);
    EACH(i, names) {
        Span span = names.items[i]->span;
        Sql replacement = replacement_of(resolver, names.items[i]);
        if (!replacement)
            continue;
        splice_copy(&splice, (Span){rest.document, rest.start, span.start});
        splice_replace(&splice, span, sql_text(replacement));
        rest.start = span.end;
    }
    splice_copy(&splice, rest);
    return span_whole(splice_finish(&splice));
}

Sql version_query_sql(const VersionQuery *query, const Version *version)
{
    Arena *arena = query->diags->arena;
    size_t errors = query->diags->errors;
    Resolver resolver = {query, version, arena, .reported.arena = arena};
    Span text = replace_relation_names(&resolver);
    Render how = {arena,    query->config->database, SECRETS_REVEALED,
                  stand_in, .context = &resolver,    .cluster = query->config->cluster};
    Sql sql = query->manifest ? render_statement(&how, query->manifest, query->diags, text)
                              : sql_parsed(text.document->text);
    return query->diags->errors == errors ? sql : NULL;
}
