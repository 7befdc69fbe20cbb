#include "plan/rename/rename_records.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/renamed_records.h"
#include "plan/rewire/rewire_records.h"
#include "plan/steps/common.h"
#include "plan/steps/placement.h"

#include <string.h>

static bool has_new_name(const NewNames *names, const Model *model)
{
    return map_get(&names->owners, model->name) || map_get(&names->relations, model->relation);
}

static bool is_affected(const NewNames *names, const Model *model)
{
    bool has_new_names = has_new_name(names, model);
    EACH(i, model->inputs) {
        const char *relation = input_relation(&model->inputs.items[i]);
        has_new_names |= relation && map_get(&names->relations, relation);
    }
    EACH(i, model->feeders)
        has_new_names |= has_new_name(names, model->feeders.items[i]);
    return has_new_names;
}

static const char *as_json(Arena *arena, const char *name)
{
    const char *list = json_to_line(arena, json_strings(&(Strings){&name, .count = 1}));
    return text_copy_bytes(arena, list + 1, strlen(list) - 2);
}

/* An edit that has not been built stays one, so the old record is carried over. */
static void keep_as_recorded(Arena *arena, Change *change, const NewNames *names)
{
    const char *sql = change->baseline.sql, *record = change->baseline.metadata;
    EACH(i, names->relations.entries) {
        const char *from = names->relations.entries.items[i].key,
                   *to = names->relations.entries.items[i].value;
        sql = recorded_query_renamed(arena, sql, from, to);
        record = text_replace(arena, record, as_json(arena, from), as_json(arena, to));
    }
    change->sql = sql_parsed(sql);
    change->hash = hash_text(arena, sql);
    change->record = record;
}

static PlanEntry *renamed_entry(Plan *plan, const Manifest *before, const Model *old,
                                const NewNames *names)
{
    Change was =
        change_of(plan->arena, old, baseline_in_place(plan->arena, before, plan->catalog, old));
    if (!was.baseline.sql || !was.baseline.relation || was.baseline.is_unfinished)
        return NULL;
    const char *name = map_get(&names->owners, old->name);
    const Model *model = manifest_model(plan->manifest, name ? name : old->name);
    Change change = change_of(plan->arena, model, (Baseline){0});
    change.baseline = was.baseline;
    if (change_is_edit(&was))
        keep_as_recorded(plan->arena, &change, names);
    PlanEntry *entry = stamped_entry(plan, &change);
    if (!map_get(&names->relations, old->relation))
        entry->live = was.baseline.relation;
    return entry;
}

static void add_note_rows(Arena *arena, SqlList *rows, const char *note, const Map *names)
{
    EACH(i, names->entries)
        PUSH(arena, *rows,
             SQL_FORMAT(arena, "(?, ?, ?)", TEXT(note), TEXT(names->entries.items[i].key),
                        TEXT(names->entries.items[i].value)));
}

static void add_notes_for_deployments(Plan *plan, const NewNames *names)
{
    Arena *arena = plan->arena;
    SqlList rows = {0};
    add_note_rows(arena, &rows, NOTE_RELATION_RENAMED, &names->relations);
    add_note_rows(arena, &rows, NOTE_MODEL_RENAMED, &names->owners);
    add_required_record(
        &plan->workflow, plan->catalog, PHASE_FINALIZATION, "note_renames", NOTES_TABLE,
        SQL_FORMAT(arena,
                   "(invocation_id, noted_at, note, relation, detail)\n"
                   "SELECT {" PARAMETER_RUN_ID
                   ":String}, now64(3), untuple(arrayJoin([\n  ?]))\nWHERE ?",
                   sql_join(arena, &rows, LITERAL(",\n  ")), lock_condition(plan->catalog)));
}

/* The name is in their table's sort key, so they are copied and then deleted. */
static void add_letters_move(Plan *plan, const char *from, const char *to)
{
    Arena *arena = plan->arena;
    Sql table = metadata_table(plan->catalog, DEAD_LETTERS_TABLE);
    Sql steps[] = {SQL_FORMAT(arena,
                              "INSERT INTO ?\nSELECT * REPLACE (? AS model_name) FROM (\n  SELECT "
                              "* FROM ? WHERE model_name = ?\n"
                              "    AND (payload, quarantined_at) NOT IN (SELECT payload, "
                              "quarantined_at FROM ? WHERE model_name = ?))",
                              table, TEXT(to), table, TEXT(from), table, TEXT(to)),
                   SQL_FORMAT(arena, "DELETE FROM ? WHERE model_name = ?", table, TEXT(from))};
    const Condition *refused = condition_new(&plan->workflow, "letters_stay", from);
    for (size_t i = 0; i < COUNT(steps); i++) {
        Statement step = plan_statement(
            plan, PHASE_FINALIZATION, i ? "delete_letters_of" : "copy_letters_of", from, steps[i]);
        step.step.doing = text_format(arena, "move the dead letters of '%s'", from);
        step.nodes = NODES_ONE_PER_SHARD;
        UNLESS(&plan->workflow, refused)
            workflow_add_attempt(&plan->workflow, step, refused)->warning =
                "they stay under the old name";
    }
}

static bool has_letters(const Manifest *before, const char *name)
{
    const Model *model = manifest_model(before, name);
    return !model || model->dead_letter_view;
}

void add_rename_records(Rewiring *rewiring, const Manifest *before, const NewNames *ordinary)
{
    Plan *plan = rewiring->plan;
    PlanEntries entries = {0};
    EACH(i, before->models) {
        const Model *model = before->models.items[i];
        PlanEntry *entry = model->pipeline->mode == MODE_DIRECT && is_affected(ordinary, model)
                               ? renamed_entry(plan, before, model, ordinary)
                               : NULL;
        if (entry)
            PUSH(plan->arena, entries, entry);
    }
    add_rewired_records(rewiring, &entries);
    INSIDE(&plan->workflow, &rewiring->afterwards) {
        if (plan->catalog->ledger->deployments.entries.count > 0)
            add_notes_for_deployments(plan, ordinary);
        EACH(i, ordinary->owners.entries) {
            const char *from = ordinary->owners.entries.items[i].key;
            if (catalog_metadata(plan->catalog, DEAD_LETTERS_TABLE) && has_letters(before, from))
                add_letters_move(plan, from, ordinary->owners.entries.items[i].value);
        }
    }
}
