#include "plan/removal/drop_order.h"

#include "base/text.h"
#include "catalog/dependants.h"
#include "plan/codes.h"
#include "plan/steps/common.h"

typedef enum { TURN_CONSUMERS, TURN_FEEDING_VIEWS, TURN_REST } Turn;

typedef struct {
    Workflow *workflow;
    const Catalog *catalog;
    Settings settings;
    Map waiting; /* the relations of this turn that have no step yet, by name */
    Map readers; /* Strings, by name: those of them that select from it */
} Dropping;

/* A consumer commits what it has read as long as any view is left on it, so it goes first. */
static Turn turn_of(const Relation *relation)
{
    return relation_is(relation, "Kafka")              ? TURN_CONSUMERS
           : relation_is(relation, "MaterializedView") ? TURN_FEEDING_VIEWS
                                                       : TURN_REST;
}

static bool takes_inserts(const Relation *relation)
{
    return turn_of(relation) == TURN_REST && !relation_is_query(relation) &&
           !relation_is(relation, "Distributed");
}

static bool has_any(const Relations *relations, bool (*is_such)(const Relation *))
{
    EACH(i, *relations) {
        if (is_such(relations->items[i]))
            return true;
    }
    return false;
}

/* A table that is detached cannot be dropped. */
static void add_attachment(Dropping *dropping, const Relation *table)
{
    Workflow *workflow = dropping->workflow;
    const Cluster *cluster = dropping->catalog->topology.cluster;
    Statement attachment = statement_new(workflow, PHASE_TEARDOWN, "attach", table->name,
                                         SQL_FORMAT(workflow->arena, "ATTACH TABLE IF NOT EXISTS ?",
                                                    target_table(dropping->catalog, table->name)));
    for (size_t i = 0; table->absent_on.count > 0 && i < cluster->nodes.count; i++) {
        if (!strings_contain(&table->absent_on, cluster->nodes.items[i].address))
            PUSH(workflow->arena, attachment.only_on, cluster->nodes.items[i].address);
    }
    workflow_add(workflow, attachment);
}

static void add_one(Dropping *dropping, const Relation *relation)
{
    if (relation->is_detached)
        add_attachment(dropping, relation);
    Statement *drop =
        add_drop(dropping->workflow, dropping->catalog, PHASE_TEARDOWN, relation->name);
    drop->grants = (Grants){relation_is(relation, "Dictionary")            ? MAY_DROP_DICTIONARY
                            : text_equal(relation_kind(relation), "table") ? MAY_DROP_TABLE
                                                                           : MAY_DROP_VIEW,
                            .relation = relation->name};
    EACH(i, dropping->settings)
        PUSH(dropping->workflow->arena, drop->settings, dropping->settings.items[i]);
}

/* The server keeps what a dictionary depends on, and with some settings what a view names. */
static void add_after_dependants(Dropping *dropping, const char *name)
{
    const Relation *relation = map_get(&dropping->waiting, name);
    if (!relation)
        return;
    map_put(&dropping->waiting, name, NULL);
    const Strings *readers = map_get(&dropping->readers, name);
    for (size_t i = 0; readers && i < readers->count; i++)
        add_after_dependants(dropping, readers->items[i]);
    const DependantList *others = map_get(&dropping->catalog->dependants->of, name);
    for (size_t i = 0; others && i < others->count; i++) {
        if (text_equal(others->items[i].database, dropping->catalog->database))
            add_after_dependants(dropping, others->items[i].name);
    }
    add_one(dropping, relation);
}

static void note_reads(Dropping *dropping, const Relation *reader)
{
    Arena *arena = dropping->workflow->arena;
    EACH(i, reader->reads) {
        const char *name = reader->reads.items[i]->name;
        Strings *readers = map_get(&dropping->readers, name);
        if (!readers)
            map_put(&dropping->readers, name, readers = NEW(arena, Strings));
        PUSH(arena, *readers, reader->name);
    }
}

/* Returns whether there were any. */
static bool add_turn(Dropping *dropping, const Relations *relations, Turn turn)
{
    dropping->waiting = dropping->readers = (Map){.arena = dropping->workflow->arena};
    EACH(i, *relations) {
        if (turn_of(relations->items[i]) != turn)
            continue;
        map_put(&dropping->waiting, relations->items[i]->name, relations->items[i]);
        note_reads(dropping, relations->items[i]);
    }
    EACH(i, *relations)
        add_after_dependants(dropping, relations->items[i]->name);
    return dropping->waiting.entries.count > 0;
}

/* A table whose views went a moment ago no longer shows what fed it, so all the database's Kafka
 * tables count. */
static Strings consumers_to_await(const Catalog *catalog, const Relations *relations)
{
    Strings consumers = {0};
    EACH(i, *relations)
        consumers_above(catalog->arena, &consumers, relations->items[i]);
    EACH(i, catalog->relations.entries) {
        if (relation_is(catalog->relations.entries.items[i].value, "Kafka"))
            consumers_above(catalog->arena, &consumers, catalog->relations.entries.items[i].value);
    }
    return consumers;
}

void add_wait_for_inserts(Workflow *workflow, const Catalog *catalog, const Relations *relations)
{
    add_drain(workflow, catalog, consumers_to_await(catalog, relations));
}

/* An insert that began before the views were dropped still writes to their tables and looks into
 * what they join, and would fail if those went too. */
void add_ordered_drops(Workflow *workflow, const Catalog *catalog, const Relations *relations,
                       Settings settings)
{
    Dropping dropping = {workflow, catalog, .settings = settings};
    add_turn(&dropping, relations, TURN_CONSUMERS);
    bool had_views = add_turn(&dropping, relations, TURN_FEEDING_VIEWS);
    if (has_any(relations, takes_inserts) || (had_views && has_any(relations, relation_is_query)))
        add_wait_for_inserts(workflow, catalog, relations);
    add_turn(&dropping, relations, TURN_REST);
}

bool ordered_drops_check(const Catalog *catalog, const Relations *relations, Diags *diags)
{
    if (!has_any(relations, takes_inserts) ||
        (catalog->sees_inserts &&
         (catalog->sees_consumers || consumers_to_await(catalog, relations).count == 0)))
        return true;
    diag_hint(diag_error(diags, CODE_CANNOT_DRAIN, NOWHERE,
                         "dropping a table would fail the inserts that still write to it, and this "
                         "user cannot see when they end"),
              "GRANT SELECT ON system.%s", catalog->sees_inserts ? "kafka_consumers" : "processes");
    return false;
}
