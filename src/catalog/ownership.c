#include "catalog/ownership.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/codes.h"
#include "catalog/deployment_names.h"
#include "catalog/ledger.h"
#include "catalog/live_table.h"
#include "catalog/metadata.h"
#include "resource/all_table.h"
#include "resource/inbox.h"
#include "resource/model.h"
#include "sql/lexer.h"
#include "sql/quote.h"

#include <string.h>

static const Owner this_project = {OWNER_THIS_PROJECT, NULL}, unknown = {OWNER_UNKNOWN, NULL};

static Owner owner_called(const Catalog *catalog, const char *project)
{
    return claims_name_this(catalog->claims, project) ? this_project
                                                      : (Owner){OWNER_OTHER_PROJECT, project};
}

/* For what some project has evidently built. To declare a name is not to build it, so this is the
 * last resort. */
static Owner first_declarer(const Catalog *catalog, const char *name)
{
    const Strings *projects = map_get(&catalog->claims->declarers, name);
    return projects ? owner_called(catalog, projects->items[0]) : this_project;
}

static Owner builder_of(const Catalog *catalog, const char *name)
{
    const BuildClaim *build = map_get(&catalog->claims->builds, name);
    return build && build->project ? owner_called(catalog, build->project)
                                   : first_declarer(catalog, name);
}

static const char *without_suffix(Arena *arena, const char *name, const char *suffix)
{
    return text_copy_bytes(arena, name, strlen(name) - strlen(suffix));
}

static bool is_local(const Catalog *catalog, const Relation *relation)
{
    return relation && text_equal(relation->database, catalog->database);
}

static SqlLexer lexer_of(Arena *arena, const char *sql)
{
    return sql_lexer(span_of_text(arena, sql));
}

static SqlToken next_outer_token(SqlLexer *lexer)
{
    SqlToken token = sql_scan_significant(lexer);
    for (int depth = sql_token_is(token, "("); depth > 0;) {
        SqlToken inner = sql_scan_significant(lexer);
        depth += sql_token_is(inner, "(") - sql_token_is(inner, ")");
        if (inner.kind == TOKEN_END)
            break;
    }
    return token;
}

/* Whether each outer column of the view's query is a cast with an alias, as those of a model are.
 * The server spells them all `CAST(...) AS name`. */
static bool has_form_of_model(Arena *arena, const Relation *view)
{
    SqlLexer lexer = lexer_of(arena, view->definition);
    SqlToken token;
    do
        token = next_outer_token(&lexer);
    while (token.kind != TOKEN_END && !sql_token_is(token, "SELECT"));
    do {
        token = next_outer_token(&lexer);
        if (sql_token_is(token, "DISTINCT"))
            token = next_outer_token(&lexer);
        if (!sql_token_is(token, "CAST") || !sql_token_is(next_outer_token(&lexer), "(") ||
            !sql_token_is(next_outer_token(&lexer), "AS"))
            return false;
        next_outer_token(&lexer);
    } while (sql_token_is(next_outer_token(&lexer), ","));
    return true;
}

static Map aliases_in(Arena *arena, const char *sql)
{
    Map aliases = {.arena = arena};
    SqlLexer lexer = lexer_of(arena, sql);
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;) {
        SqlLexer ahead = lexer;
        if (sql_token_is(token, "AS"))
            map_put(&aliases, sql_token_value(arena, sql_scan_significant(&ahead), NULL), sql);
    }
    return aliases;
}

/* Whether the query, which may be NULL, yields most of the relation's columns. Somebody may have
 * altered the others. */
static bool yields_columns(Arena *arena, const char *sql, const Relation *relation)
{
    Map aliases = aliases_in(arena, sql ? sql : "");
    size_t shared = 0;
    EACH(i, relation->columns)
        shared += map_get(&aliases, relation->columns.items[i].name) != NULL;
    return 2 * shared > relation->columns.count;
}

static bool is_fed_as_model(const Catalog *catalog, const Relation *table, const char *model)
{
    Arena *arena = catalog->arena;
    EACH(i, table->writers) {
        const Relation *view = table->writers.items[i];
        if (is_local(catalog, view) && text_starts_with(view->name, "mv__") &&
            (!model || text_equal(view->name + strlen("mv__"), model)) &&
            has_form_of_model(arena, view) && yields_columns(arena, view->definition, table))
            return true;
    }
    return false;
}

static bool reads_input_of(const Relation *view, const Model *model)
{
    EACH(i, view->reads) {
        EACH(j, model->inputs) {
            if (text_equal(view->reads.items[i]->name, input_relation(&model->inputs.items[j])))
                return true;
        }
    }
    return false;
}

static bool is_as_recorded(const Catalog *catalog, const Relation *relation,
                           const BuildClaim *build)
{
    Arena *arena = catalog->arena;
    const Fingerprint *fingerprint = map_get(&catalog->fingerprints, build->model);
    bool is_untouched = relation->modified_at <= build->built_at;
    if (relation_is(relation, "View"))
        return has_form_of_model(arena, relation) ||
               (is_untouched && fingerprint && yields_columns(arena, fingerprint->sql, relation));
    return is_fed_as_model(catalog, relation, NULL) ||
           (fingerprint && (is_untouched || fingerprint->is_unfinished) &&
            yields_columns(arena, fingerprint->sql, relation));
}

/* A build that ended between creating a table and creating its view. The Python StreamBuild records
 * nothing of a first build until it is over. */
static bool is_half_built(const Catalog *catalog, const Relation *table, const Model *model)
{
    Arena *arena = catalog->arena;
    const Fingerprint *fingerprint = map_get(&catalog->fingerprints, model->name);
    if (fingerprint)
        return fingerprint->is_unfinished &&
               table->modified_at / 1000 >= fingerprint->applied_at / 1000 &&
               yields_columns(arena, span_text(arena, model->query.text), table);
    return !catalog->claims->has_manifest && table->rows == 0 && model->kind->has_table &&
           catalog_metadata(catalog, VERSIONS_TABLE) &&
           live_table_shape_diff(arena, table, model).count == 0;
}

/* With no record of its build. A name that intact records have never seen is somebody else's. */
static bool looks_built(const Catalog *catalog, const Relation *relation, const Model *model)
{
    bool is_declared = map_get(&catalog->claims->declarers, relation->name);
    bool is_wanted = model && text_equal(model->relation, relation->name);
    if (!is_declared && (!is_wanted || catalog->claims->has_manifest))
        return false;
    if (relation_is(relation, "View"))
        return has_form_of_model(catalog->arena, relation) &&
               (!is_wanted || reads_input_of(relation, model));
    return is_fed_as_model(catalog, relation, is_declared ? NULL : model->name) ||
           (is_wanted && is_half_built(catalog, relation, model));
}

static Owner owner_of_unstamped(const Catalog *catalog, const Relation *relation,
                                const Model *model)
{
    const BuildClaim *build = map_get(&catalog->claims->builds, relation->name);
    bool is_stranger = build && build->is_stamped && !(relation->comment && *relation->comment);
    if (is_stranger ||
        !(relation_is(relation, "View") || text_ends_with(relation->engine, "MergeTree")))
        return unknown;
    return (build && is_as_recorded(catalog, relation, build)) ||
                   looks_built(catalog, relation, model)
               ? builder_of(catalog, relation->name)
               : unknown;
}

static Owner owner_of_landing(const Catalog *catalog, const char *source)
{
    const char *name = text_format(catalog->arena, "raw__%s", source);
    const Relation *table = catalog_relation(catalog, name);
    return table ? owner_of(catalog, table, NULL) : first_declarer(catalog, name);
}

static Owner owner_of_materialized_view(const Catalog *catalog, const Relation *view,
                                        const Model *model)
{
    Arena *arena = catalog->arena;
    const Relation *target = view->target;
    if (!is_local(catalog, target))
        return unknown;
    if (metadata_is(target->name, DEAD_LETTERS_TABLE)) {
        if (!text_ends_with(view->name, DEAD_LETTERS_SUFFIX))
            return unknown;
        const Relation *twin =
            catalog_relation(catalog, without_suffix(arena, view->name, DEAD_LETTERS_SUFFIX));
        Owner owner = twin ? owner_of(catalog, twin, model) : unknown;
        return owner.kind == OWNER_UNKNOWN ? first_declarer(catalog, view->name) : owner;
    }
    if (source_lands_in(view->name + strlen("mv__"), target->name))
        return owner_of_landing(catalog, view->name + strlen("mv__"));
    bool is_in_place = model && text_equal(target->name, model->relation);
    if (!(is_in_place && target->engine) && !has_form_of_model(arena, view))
        return unknown;
    Owner owner = target->engine ? owner_of(catalog, target, model) : unknown;
    /* Its table may be gone, or have been replaced. */
    bool is_orphan =
        owner.kind == OWNER_UNKNOWN && has_form_of_model(arena, view) &&
        (map_get(&catalog->claims->builds, target->name) ||
         (!target->engine && (is_in_place || map_get(&catalog->claims->declarers, target->name))));
    return is_orphan ? builder_of(catalog, target->name) : owner;
}

/* Ours have three arguments, and so no sharding key. */
static Owner owner_of_all_table(const Catalog *catalog, const Relation *all, const Model *model)
{
    Arena *arena = catalog->arena;
    if (!text_ends_with(all->name, ALL_SUFFIX) || !all->spread.table)
        return unknown;
    const char *name = without_suffix(arena, all->name, ALL_SUFFIX), *table = all->spread.table;
    const char *engine =
        sql_text(all_table_engine(arena, all->spread.cluster, catalog->database, table));
    if (!text_equal(all->engine_sql, engine) ||
        !(text_equal(table, name) || text_equal(ordinary_name(arena, table), name)))
        return unknown;
    const Relation *behind = catalog_relation(catalog, table);
    return behind ? owner_of(catalog, behind, model) : builder_of(catalog, name);
}

/* A stable view that somebody has edited stays with the project that published it last. */
static Owner owner_of_edited_view(const Catalog *catalog, const Relation *view)
{
    EACH(i, view->reads) {
        const char *read = view->reads.items[i]->name;
        if (is_local(catalog, view->reads.items[i]) && deployment_of(read) &&
            text_equal(ordinary_name(catalog->arena, read), view->name))
            return owner_of_deployment(catalog, deployment_of(read));
    }
    const char *id = catalog->ledger ? ledger_last_bound(catalog->ledger, view->name) : NULL;
    return id ? owner_of_deployment(catalog, id) : unknown;
}

Owner owner_of(const Catalog *catalog, const Relation *relation, const Model *model)
{
    if (!relation)
        return this_project;
    const char *stamp = stamp_project(catalog, relation);
    if (stamp)
        return owner_called(catalog, stamp);
    if (inbox_source_of(relation->name))
        return owner_of_landing(catalog, inbox_source_of(relation->name));
    const Relation *published = stable_view_target(relation);
    const char *id = deployment_of(published ? published->name : relation->name);
    if (id)
        return owner_of_deployment(catalog, id);
    if (relation_is(relation, "MaterializedView"))
        return text_starts_with(relation->name, "mv__")
                   ? owner_of_materialized_view(catalog, relation, model)
                   : unknown;
    if (relation_is(relation, "Distributed"))
        return owner_of_all_table(catalog, relation, model);
    if (text_starts_with(relation->name, "raw__") || text_starts_with(relation->name, "kafka__"))
        return first_declarer(catalog, relation->name);
    Owner owner = owner_of_unstamped(catalog, relation, model);
    bool is_direct = model && model->pipeline->mode == MODE_DIRECT;
    return owner.kind == OWNER_UNKNOWN && relation_is(relation, "View") && !is_direct
               ? owner_of_edited_view(catalog, relation)
               : owner;
}

/* The project in a consumer group that has its default name, or NULL. */
static const char *project_in_group(const Catalog *catalog, const Source *source, const char *group)
{
    static const char prefix[] = "streambuild_";
    Arena *arena = catalog->arena;
    const char *suffix = text_format(arena, "_%s_%s_%s", catalog->claims->target, source->name,
                                     text_replace(arena, catalog->database, "-", "_"));
    if (!group || !text_starts_with(group, prefix) ||
        !text_ends_with(group + strlen(prefix), suffix))
        return NULL;
    return without_suffix(arena, group + strlen(prefix), suffix);
}

static bool has_declared(const Catalog *catalog, const char *name)
{
    const Strings *projects = map_get(&catalog->claims->declarers, name);
    return projects && (strings_contain(projects, catalog->claims->name) ||
                        strings_contain(projects, catalog->claims->identity));
}

static Owner owner_of_source(const Catalog *catalog, const Source *source)
{
    const Relation *landing = catalog_relation(catalog, source->relation);
    const char *stamp = landing ? stamp_project(catalog, landing) : NULL;
    if (stamp)
        return owner_called(catalog, stamp);
    const Relation *consumer = catalog_relation(catalog, source->kafka.table);
    const char *group = consumer ? settings_find(&consumer->settings, "kafka_group_name") : NULL;
    const char *project = project_in_group(catalog, source, group);
    if (project)
        return owner_called(catalog, project);
    if (text_equal(group, source->kafka.group))
        return has_declared(catalog, source->relation) ? this_project
                                                       : first_declarer(catalog, source->relation);
    /* A consumer that bears another group and has never landed anything here is hand-made. */
    const Relation *view = catalog_relation(catalog, source->kafka.view);
    bool lands = view && view->target && source_lands_in(source->name, view->target->name);
    return consumer && !landing && !lands ? unknown : first_declarer(catalog, source->relation);
}

Owner owner_of_source_object(const Catalog *catalog, const Relation *relation, const Source *source)
{
    if (!relation)
        return this_project;
    if (relation_is(relation, "Distributed") &&
        owner_of_all_table(catalog, relation, NULL).kind == OWNER_UNKNOWN)
        return unknown;
    if (!text_equal(relation->name, source->kafka.view))
        return owner_of_source(catalog, source);
    if (!relation->target || !source_lands_in(source->name, relation->target->name))
        return owner_of(catalog, relation, NULL);
    EACH(i, relation->reads) {
        if (text_equal(relation->reads.items[i]->name, source->kafka.table))
            return owner_of_source(catalog, source);
    }
    return unknown;
}

Owner owner_of_deployment(const Catalog *catalog, const char *id)
{
    const char *project = map_get(&catalog->claims->deployments, id);
    if (project)
        return owner_called(catalog, project);
    if (!catalog->claims->is_shared)
        return this_project;
    /* Whoever built it had declared each of its names. */
    const DeploymentRecord *record =
        catalog->ledger ? map_get(&catalog->ledger->deployments, id) : NULL;
    Owner owner = this_project;
    for (size_t i = 0; record && i < record->objects.count; i++) {
        const char *name = record->objects.items[i]->name;
        Owner first = first_declarer(catalog, name);
        if (first.kind == OWNER_OTHER_PROJECT && !has_declared(catalog, name))
            return first;
        owner = i == 0 || first.kind == OWNER_THIS_PROJECT ? first : owner;
    }
    return owner;
}

const char *owner_clause(Arena *arena, Owner owner)
{
    return owner.kind == OWNER_OTHER_PROJECT
               ? text_format(arena, "belongs to project '%s'", owner.project)
               : "was not built by this project";
}

void owner_note(Diag *diag, Owner owner)
{
    if (owner.kind != OWNER_THIS_PROJECT)
        diag_note(diag, NOWHERE, "it %s", owner_clause(diag->arena, owner));
}

const char *owner_renaming_hint(Arena *arena, Owner owner)
{
    return text_format(arena,
                       "if this is that project under a new name, set consumer_group_identity = "
                       "\"%s\" in the project file, as 'stb rename-project' does",
                       owner.project);
}

void owner_refuse(Diags *diags, Span span, const Catalog *catalog, const Relation *relation,
                  Owner owner, const char *conflict, const char *remedy)
{
    Arena *arena = catalog->arena;
    const char *kind = relation_is(relation, "Dictionary")
                           ? "dictionary"
                           : text_replace(arena, relation_kind(relation), "_", " ");
    Diag *diag = diag_error(diags, CODE_NOT_OWNED, span, "the %s '%s' %s, and %s", kind,
                            relation->name, owner_clause(arena, owner), conflict);
    if (owner.kind == OWNER_OTHER_PROJECT) {
        diag_hint(diag, "%s; %s", remedy ? remedy : "give the target another 'database'",
                  owner_renaming_hint(arena, owner));
        return;
    }
    diag_hint(diag, "%s", remedy ? remedy : "have its owner give it another name");
}
