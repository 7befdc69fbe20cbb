#include "plan/preconditions/adopted_table.h"

#include "base/text.h"
#include "catalog/definition.h"
#include "plan/codes.h"

static bool suits_role(Arena *arena, const char *type, Role role)
{
    TypeFacts facts = sql_type_facts(arena, type);
    return facts.family == role_type(role) && !facts.function;
}

static void check_role(Diags *diags, const Source *source, const Relation *table, Role role)
{
    const char *name = source->roles[role], *role_name = role_columns[role];
    const Column *column = relation_column(table, name);
    if (!column) {
        Strings names = columns_names(diags->arena, &table->columns);
        diag_suggest(diag_error(diags, CODE_BAD_ADOPTED_TABLE, source->span,
                                "source '%s' maps %s to '%s', but table '%s' has no such column",
                                source->name, role_name, name, table->name),
                     name, &names);
    } else if (!suits_role(diags->arena, column->type, role)) {
        diag_hint(diag_error(diags, CODE_BAD_ADOPTED_TABLE, source->span,
                             "source '%s' maps %s to '%s', whose type is %s", source->name,
                             role_name, name, column->type),
                  "%s needs %s", role_name,
                  role == ROLE_TIMESTAMP ? "a DateTime or DateTime64" : "an integer");
    }
    if (!text_equal(name, role_name) && relation_column(table, role_name))
        diag_hint(
            diag_error(diags, CODE_BAD_ADOPTED_TABLE, source->span,
                       "source '%s' maps %s to '%s', but table '%s' has a column %s of its own",
                       source->name, role_name, name, table->name, role_name),
            "map %s to itself", role_name);
}

/* Why no materialized view on the table would ever get rows, or history could not be read. */
static const char *find_unfitness(Arena *arena, const Relation *table)
{
    if (text_ends_with(table->engine, "View") || relation_is(table, "Dictionary"))
        return text_format(arena, "it is a %s, and only inserts into a table feed models",
                           table->engine);
    if (relation_is_queue(table))
        return text_format(arena, "it is a %s table, which keeps no history", table->engine);
    EACH(i, table->writers) {
        if (table->writers.items[i]->replaces_target)
            return text_format(arena,
                               "the refreshable view '%s' replaces its rows without APPEND, "
                               "which feeds no model",
                               table->writers.items[i]->name);
    }
    return NULL;
}

static void warn_of_unseen_writers(Plan *plan, const Source *source, const Relation *table)
{
    Relations upstream = relation_upstream(plan->arena, table);
    EACH(i, upstream) {
        const Relation *writer = upstream.items[i];
        if (relation_is(writer, "Buffer") ||
            (relation_is_queue(writer) && !relation_is(writer, "Kafka")))
            plan_warn(plan, NULL, CODE_UNSEEN_WRITER, table->name,
                      "the %s table '%s' feeds source '%s', and its writes cannot be waited for: "
                      "rows in flight during the build may be missed",
                      writer->engine, writer->name, source->name)
                ->hint = "stop its writers for the build if every row matters";
    }
}

static bool drives_any_model(const Manifest *manifest, const Source *source)
{
    EACH(i, manifest->models) {
        if (manifest->models.items[i]->source == source)
            return true;
    }
    return false;
}

static void report_absent(const Plan *plan, Diags *diags, const Source *source)
{
    bool is_elsewhere = source->elsewhere.database != NULL;
    Strings names = {0};
    for (size_t i = 0; !is_elsewhere && i < plan->catalog->relations.entries.count; i++)
        PUSH(plan->arena, names, plan->catalog->relations.entries.items[i].key);
    Diag *diag = diag_error(diags, CODE_BAD_ADOPTED_TABLE, source->span,
                            "source '%s' adopts the table '%s', which database '%s' does not have",
                            source->name, is_elsewhere ? source->elsewhere.table : source->relation,
                            is_elsewhere ? source->elsewhere.database : plan->catalog->database);
    if (!diag_suggest(diag, source->relation, &names))
        diag_hint(diag, "stb never creates an adopted table; create it first%s",
                  is_elsewhere ? ", and let this user read it" : "");
}

void adopted_check(Plan *plan, Diags *diags, const Source *source)
{
    const Relation *table = catalog_relation(plan->catalog, source->relation);
    if (!table) {
        report_absent(plan, diags, source);
        return;
    }
    if (source->mode == BOUNDARY_NONE && !drives_any_model(plan->project, source))
        return;
    const char *unfitness = find_unfitness(plan->arena, table);
    if (unfitness) {
        diag_error(diags, CODE_BAD_ADOPTED_TABLE, source->span, "source '%s' cannot adopt '%s': %s",
                   source->name, table->name, unfitness);
        return;
    }
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (source->roles[role])
            check_role(diags, source, table, role);
    }
    warn_of_unseen_writers(plan, source, table);
}
