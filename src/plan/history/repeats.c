#include "plan/history/repeats.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/deployment_names.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/replay/deliveries.h"
#include "plan/steps/notes.h"
#include "resource/inbox.h"
#include "resource/source_kind.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

#include <string.h>

/* Whether a table is rebuilt unasked, and if not, why. */
typedef enum {
    HEALING_NOT_ASKED,
    HEALING_CHOSEN,
    HEALING_STUCK,
    HEALING_PARENT_STAYS,
    HEALING_LOSES,
    HEALING_PROTECTED,
    HEALING_REFUSED,
} Healing;

/* A model's live table. */
typedef struct {
    const Relation *table, *view;
    int64_t attached_at;          /* no earlier than its view was created */
    bool is_stamped, has_awaited; /* see was_left_out */
    bool is_suspect;              /* by the times of the deliveries */
    int64_t repeated_at;          /* and the earliest of those that count */
    Probe check;
    bool is_exposed; /* its source is stuck now, and it takes each try */
    bool is_passed;  /* repeats have passed through it */
    bool holds;      /* and it keeps them */
    bool is_allowed; /* the project accepts that */
    Healing healing;
} TableRepeats;

/* A source's landing table. */
typedef struct {
    Sql rows;
    Probe screen, deliveries;
} SourceRepeats;

struct Repeats {
    Arena *arena;
    const Manifest *manifest;
    const Catalog *catalog;
    TableRepeats *tables; /* by Model.index; `table` is NULL if there is none to look at */
    Map sources;          /* SourceRepeats, by name */
    Probe notes;
};

/* The catalog gives a view's time to the second, and a build's record follows it. */
static int64_t attachment_time(const Catalog *catalog, const Model *model, const Relation *view)
{
    int64_t earliest = view->modified_at, latest = earliest + 999;
    const Fingerprint *build = map_get(&catalog->fingerprints, model->name);
    return build && build->applied_at >= earliest && build->applied_at < latest ? build->applied_at
                                                                                : latest;
}

static TableRepeats live_table_of(const Catalog *catalog, const Model *model)
{
    bool is_virtual = model->pipeline->mode == MODE_VIRTUAL;
    const Relation *table = is_virtual ? catalog_published(catalog, model->relation)
                                       : catalog_relation(catalog, model->relation);
    const Relation *view = !table       ? NULL
                           : is_virtual ? physical_writer(table)
                                        : catalog_relation(catalog, model->view);
    return view ? (TableRepeats){table, view, .attached_at = attachment_time(catalog, model, view)}
                : (TableRepeats){0};
}

Repeats *repeats_begin(Arena *arena, const Manifest *manifest, const Catalog *catalog,
                       PipelineMode mode)
{
    Repeats *repeats = NEW(arena, Repeats);
    *repeats =
        (Repeats){arena, manifest, catalog, NEW_ARRAY(arena, TableRepeats, manifest->models.count),
                  .sources.arena = arena};
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        if (model->kind->is_streamed && !model->mixes_streams && model->pipeline->mode == mode &&
            source_is_managed(model->source))
            repeats->tables[i] = live_table_of(catalog, model);
    }
    return repeats;
}

static Sql landing_rows(const Repeats *repeats, const Source *source)
{
    const Relation *landing = catalog_relation(repeats->catalog, source->relation);
    return landing && landing->rows > 0 ? relation_everywhere(repeats->arena, landing) : NULL;
}

enum { LAST_BUT_ONE, LAST, IS_PAIR, REPEAT_FIELDS };

/* Those three numbers for each message, without duplicates; a batch's messages share them. */
static Sql deliveries_query(Arena *arena, Sql rows)
{
    return SQL_FORMAT(
        arena,
        "SELECT groupUniqArray([times[-2], times[-1], toInt64(length(times) = 2)]) FROM (\n"
        "  SELECT arraySort(groupUniqArray(toUnixTimestamp64Milli(_replay_landed_at))) AS times\n"
        "  FROM ? WHERE " IS_DELIVERED " AND (" POSITION ") IN (\n?)\n"
        "  GROUP BY " MESSAGE_HASH " HAVING length(times) > 1)",
        rows, deliveries_repeated_positions(arena, rows));
}

Probes repeats_screen_sources(Repeats *repeats)
{
    Arena *arena = repeats->arena;
    Probes probes = {0};
    EACH(i, repeats->manifest->models) {
        const Source *source = repeats->manifest->models.items[i]->source;
        const Relation *table = repeats->tables[i].table;
        if (!table || table->rows == 0 || !landing_rows(repeats, source) ||
            map_get(&repeats->sources, source->name))
            continue;
        SourceRepeats *landing = NEW(arena, SourceRepeats);
        landing->rows = landing_rows(repeats, source);
        landing->screen.sql = deliveries_share_a_position(arena, landing->rows);
        map_put(&repeats->sources, source->name, landing);
        PUSH(arena, probes, &landing->screen);
    }
    return probes;
}

Probes repeats_of_sources(Repeats *repeats)
{
    Arena *arena = repeats->arena;
    Probes probes = {0};
    EACH(i, repeats->sources.entries) {
        SourceRepeats *landing = repeats->sources.entries.items[i].value;
        if (text_equal(landing->screen.answer, "0")) {
            landing->deliveries.answer = "[]";
        } else if (landing->screen.answer) {
            landing->deliveries.sql = deliveries_query(arena, landing->rows);
            PUSH(arena, probes, &landing->deliveries);
        }
    }
    if (probes.count > 0 && catalog_metadata(repeats->catalog, NOTES_TABLE))
        repeats->notes.sql =
            SQL_FORMAT(arena,
                       "SELECT arrayStringConcat(groupArray(concat(relation, '\\n', "
                       "toString(at))), '\\n') FROM (\n"
                       "  SELECT relation, toUnixTimestamp64Milli(max(noted_at)) AS at FROM ?\n"
                       "  WHERE note = '" NOTE_AWAITS_REDELIVERY "' GROUP BY relation)",
                       metadata_table(repeats->catalog, NOTES_TABLE));
    PUSH(arena, probes, &repeats->notes);
    return probes;
}

static Map redelivery_notes(const Repeats *repeats)
{
    Map noted_at = {.arena = repeats->arena};
    Strings lines =
        text_split(repeats->arena, repeats->notes.answer ? repeats->notes.answer : "", "\n");
    for (size_t i = 0; i + 1 < lines.count; i += 2)
        map_put(&noted_at, lines.items[i], lines.items[i + 1]);
    return noted_at;
}

/* Whether the table's replay left out a message that had landed before and came again after. A
 * build notes that. Those from before there were stamps did not, but did so for a stuck source, and
 * its messages had landed more than once by then. */
static bool was_left_out(const TableRepeats *live, bool is_pair)
{
    return live->has_awaited || (!live->is_stamped && !is_pair);
}

/* A table has a message twice if it took two deliveries live, or one on top of its replay. */
static void judge_times(TableRepeats *live, const Strings *numbers)
{
    for (size_t i = 0; i + REPEAT_FIELDS <= numbers->count; i += REPEAT_FIELDS) {
        const char **fields = numbers->items + i;
        int64_t last = text_integer(fields[LAST]);
        if (text_integer(fields[LAST_BUT_ONE]) <= live->attached_at &&
            (last <= live->attached_at || was_left_out(live, text_integer(fields[IS_PAIR]))))
            continue;
        live->repeated_at = live->is_suspect && live->repeated_at < last ? live->repeated_at : last;
        live->is_suspect = true;
    }
}

static bool has_positions(Arena *arena, const Model *model, const Relation *table)
{
    const Column *partition = relation_column(table, role_columns[ROLE_PARTITION]);
    const Column *offset = relation_column(table, role_columns[ROLE_OFFSET]);
    return partition && offset && !model->is_aggregate &&
           !family_merges_rows(engine_family(arena, table->engine));
}

Probes repeats_of_tables(Repeats *repeats)
{
    Arena *arena = repeats->arena;
    Map noted_at = redelivery_notes(repeats);
    Probes probes = {0};
    EACH(i, repeats->manifest->models) {
        const Model *model = repeats->manifest->models.items[i];
        TableRepeats *live = &repeats->tables[i];
        const SourceRepeats *landing =
            live->table ? map_get(&repeats->sources, model->source->name) : NULL;
        if (!landing || !landing->deliveries.answer || live->table->rows == 0)
            continue;
        Strings numbers = text_split(arena, landing->deliveries.answer, "[,]");
        live->is_stamped = stamp_project(repeats->catalog, live->table) != NULL;
        live->has_awaited =
            text_integer(map_get(&noted_at, live->table->name)) >= live->table->modified_at;
        judge_times(live, &numbers);
        if (live->is_suspect && has_positions(arena, model, live->table))
            live->check.sql = deliveries_held_twice(arena, relation_everywhere(arena, live->table),
                                                    landing->rows);
        PUSH(arena, probes, &live->check);
    }
    return probes;
}

static const TableRepeats *parent_of(const Repeats *repeats, const Model *model)
{
    const Model *parent = model->driving ? model->driving->model : NULL;
    return parent && repeats->tables[parent->index].table ? &repeats->tables[parent->index] : NULL;
}

/* The view below the landing table that the source is stuck on, or NULL. */
static const Relation *throwing_view(const Repeats *repeats, const Source *source)
{
    const Relation *consumer = catalog_relation(repeats->catalog, source->kafka.table);
    const Relation *view = consumer ? consumer->failing_view : NULL;
    return view && !inbox_source_of(view->name) && !text_equal(view->name, source->kafka.view)
               ? view
               : NULL;
}

/* Merges remove the repeats from such a table, though a view on it has had them. */
static bool sheds_repeats(Arena *arena, const Relation *table)
{
    return text_equal(engine_family(arena, table->engine), "ReplacingMergeTree") &&
           table->readers.count == 0 && !(table->order_by && strstr(table->order_by, "landed_at"));
}

bool repeats_end(Repeats *repeats)
{
    bool any = false;
    EACH(i, repeats->manifest->models) {
        const Model *model = repeats->manifest->models.items[i];
        TableRepeats *live = &repeats->tables[i];
        if (!live->table)
            continue;
        const TableRepeats *parent = parent_of(repeats, model);
        const Relation *thrower = throwing_view(repeats, model->source);
        live->is_exposed = thrower && live->view != thrower && (!parent || parent->is_exposed);
        live->is_passed = live->is_suspect && !text_equal(live->check.answer, "0") &&
                          (!parent || parent->is_passed);
        if (parent && parent->is_passed && parent->repeated_at <= live->attached_at &&
            live->table->rows > 0) {
            live->is_passed = true; /* by its replay */
            live->repeated_at = parent->repeated_at;
        }
        bool is_blocked = thrower && !live->is_exposed;
        live->holds = (live->is_exposed || (live->is_passed && !is_blocked)) &&
                      !sheds_repeats(repeats->arena, live->table);
        live->is_allowed = repeats_are_allowed(repeats->manifest, model);
        any |= live->holds;
    }
    return any;
}

RepeatsVerdict repeats_verdict(const Repeats *repeats, const Model *model)
{
    const TableRepeats *live = &repeats->tables[model->index];
    if (!live->table)
        return REPEATS_UNKNOWN;
    const SourceRepeats *landing = map_get(&repeats->sources, model->source->name);
    return live->holds                              ? REPEATS_HELD
           : landing && !landing->deliveries.answer ? REPEATS_UNKNOWN
                                                    : REPEATS_NONE;
}

bool repeats_are_allowed(const Manifest *manifest, const Model *model)
{
    return manifest_allows(manifest, model, CODE_HOLDS_REPEATS) ||
           manifest_allows(manifest, model, "repeated_rows");
}

static bool stays_stuck(const Repeats *repeats, const Plan *plan, const Source *source)
{
    const Relation *thrower = throwing_view(repeats, source);
    for (size_t i = 0; thrower && i < plan->entries.count; i++) {
        const Model *model = plan->entries.items[i]->model;
        if (text_equal(thrower->name, model->view) ||
            text_equal(thrower->name, model->dead_letter_view))
            return false;
    }
    return thrower != NULL;
}

/* A table would get the repeats again from a parent that keeps them. */
static bool parent_stays(const Repeats *repeats, const Plan *plain, const Model *model)
{
    const TableRepeats *parent = parent_of(repeats, model);
    return parent && parent->holds && parent->healing != HEALING_CHOSEN &&
           !plan_entry(plain, model->driving);
}

void repeats_heal(Repeats *repeats, const Plan *plain)
{
    EACH(i, repeats->manifest->models) {
        const Model *model = repeats->manifest->models.items[i];
        TableRepeats *live = &repeats->tables[i];
        if (live->holds && !live->is_allowed && !plain->entry_of[i])
            live->healing = stays_stuck(repeats, plain, model->source) ? HEALING_STUCK
                            : parent_stays(repeats, plain, model)      ? HEALING_PARENT_STAYS
                                                                       : HEALING_CHOSEN;
    }
}

static bool reaches(const Plan *plan, const Pipeline *pipeline)
{
    EACH(i, plan->pipelines) {
        if (plan->pipelines.items[i] == pipeline)
            return true;
    }
    return false;
}

/* By Model.index: what speaks against rebuilding it, there or further down; else 0. */
static Healing *find_objections(const Repeats *repeats, const Plan *plain, const Plan *healing)
{
    Healing *objections = NEW_ARRAY(repeats->arena, Healing, repeats->manifest->models.count);
    for (size_t i = healing->entries.count; i-- > 0;) {
        const PlanEntry *entry = healing->entries.items[i];
        const Model *model = entry->model;
        const PlanEntry *anyway = plain->entry_of[model->index];
        Healing *own = &objections[model->index];
        if (entry->loss && !(anyway && anyway->loss))
            *own = HEALING_LOSES;
        else if (!*own && model->pipeline->protection_confirmation &&
                 !reaches(plain, model->pipeline))
            *own = HEALING_PROTECTED;
        for (size_t j = 0; *own && j < model->inputs.count; j++) {
            const Model *input = model->inputs.items[j].model;
            if (input && objections[input->index] != HEALING_LOSES)
                objections[input->index] = *own;
        }
    }
    return objections;
}

bool repeats_spare(Repeats *repeats, const Plan *plain, const Plan *healing)
{
    const Healing *objections = healing ? find_objections(repeats, plain, healing) : NULL;
    bool has_changed = false;
    EACH(i, repeats->manifest->models) {
        TableRepeats *live = &repeats->tables[i];
        if (live->healing != HEALING_CHOSEN)
            continue;
        if (!objections || objections[i])
            live->healing = objections ? objections[i] : HEALING_REFUSED;
        else if (parent_stays(repeats, plain, repeats->manifest->models.items[i]))
            live->healing = HEALING_PARENT_STAYS;
        has_changed |= live->healing != HEALING_CHOSEN;
    }
    return has_changed;
}

bool repeats_call_for_rebuild(const Plan *plan, const Model *model)
{
    const Repeats *repeats = plan->request.findings.repeats;
    return repeats && repeats->tables[model->index].healing == HEALING_CHOSEN;
}

/* What a stuck source has yet to commit is left out of the replay, unless it lands first. */
static bool would_pass_on(const Repeats *repeats, const Handover *handover, const Model *model)
{
    const TableRepeats *live = &repeats->tables[model->index];
    return live->holds && (!live->is_exposed || handover->source_plan->lands_first);
}

const char *repeats_taint(const Plan *plan, const Handover *handover)
{
    const Repeats *repeats = plan->request.findings.repeats;
    const Model *parent = handover->input->model;
    const Model *copied = handover->copied ? handover->copied->roots.items[0]->model : NULL;
    const char *table = !repeats                                             ? NULL
                        : parent && would_pass_on(repeats, handover, parent) ? handover->anchor.name
                        : copied && would_pass_on(repeats, handover, copied)
                            ? handover->copied->anchor.name
                            : NULL;
    return table ? text_format(plan->arena, "'%s' may hold repeated rows, which are copied", table)
                 : NULL;
}

/* What becomes of a table, as the hint says it. */
static const char *outlook(const Plan *plan, const Model *model, const TableRepeats *live)
{
    const PlanEntry *entry = plan->entry_of[model->index];
    const Handover *handover = entry && entry->root ? plan_first_handover(plan, entry) : NULL;
    if (entry && !(handover && repeats_taint(plan, handover)))
        return plan->cutover->words.repeats_go;
    static const char *const reasons[] = {
        [HEALING_STUCK] = "'stb build --changed' refills them as soon as the source is free, or is "
                          "freed by the same build",
        [HEALING_PARENT_STAYS] =
            "their input keeps its repeats; select it, and they are refilled too",
        [HEALING_LOSES] = "a rebuild would lose history there or below, so none is made unasked; "
                          "select them to see how much",
        [HEALING_PROTECTED] =
            "a rebuild would reach a protected pipeline, so none is made unasked; select them",
        [HEALING_REFUSED] = "they cannot be rebuilt along with this build; select them to see why"};
    if (entry || reasons[live->healing])
        return reasons[entry ? HEALING_PARENT_STAYS : live->healing];
    return plan->cutover->words.repeats_would_go;
}

/* One warning for each source and outlook, and no name is left out of it. */
static void warn_of_source(Plan *plan, const Repeats *repeats, const Source *source)
{
    Map groups = {.arena = plan->arena};
    EACH(i, repeats->manifest->models) {
        const Model *model = repeats->manifest->models.items[i];
        if (model->source != source || !repeats->tables[i].holds || repeats->tables[i].is_allowed)
            continue;
        const char *hint = outlook(plan, model, &repeats->tables[i]);
        Strings *names = map_get(&groups, hint);
        if (!names)
            map_put(&groups, hint, names = NEW(plan->arena, Strings));
        PUSH(plan->arena, *names, model->relation);
    }
    EACH(i, groups.entries) {
        const Strings *names = groups.entries.items[i].value;
        plan_warn(plan, NULL, CODE_HOLDS_REPEATS, names->items[0],
                  "messages of source '%s' have landed in '%s' more than once, so these tables may "
                  "hold repeated rows: '%s'",
                  source->name, source->relation, strings_join(plan->arena, names, "', '"))
            ->hint = groups.entries.items[i].key;
    }
}

void repeats_warn(Plan *plan)
{
    const Repeats *repeats = plan->request.findings.repeats;
    for (size_t i = 0; repeats && i < repeats->manifest->sources.count; i++)
        warn_of_source(plan, repeats, repeats->manifest->sources.items[i]);
}
