/* metadata.h: stb's own tables in the target database. Their layouts are a stored format, shared
 * with the Python StreamBuild and SQLTide: columns and tables may be added, but never changed or
 * removed. Their prefix is SQLTide's in a database that has only such tables, and otherwise ours.
 */
#pragma once

#include "catalog/topology.h"
#include "resource/prefixes.h"

#define METADATA_VERSION "1"

typedef enum {
    VERSIONS_TABLE = 1, /* 0 would pass for a null pointer where a name is expected */
    FINGERPRINTS_TABLE,
    DEPLOYMENTS_TABLE,
    DEPLOYMENT_MARKS_TABLE,
    OBJECTS_TABLE,
    BOUNDARIES_TABLE,
    PUBLICATIONS_TABLE,
    MANIFESTS_TABLE,
    INVOCATIONS_TABLE,
    EVENTS_TABLE,
    STATEMENTS_TABLE,
    RESULTS_TABLE,
    NOTES_TABLE,
    LOCK_TABLE,
    DEAD_LETTERS_TABLE,
    BACKFILLS_TABLE,
    SENSOR_CHECKPOINTS_TABLE,
    SENSOR_TICKS_TABLE,
    SENSOR_STEPS_TABLE,
    SENSOR_OVERRIDES_TABLE,
    SENSOR_LEASES_TABLE,
    METADATA_TABLE_LIMIT,
} MetadataTable;

/* Tables and views that exist only while a run holds the lock. They have our prefix in every
 * database: no other tool reads them, and the documented grants name it. */
#define WORK_PREFIX OWN_PREFIX "work_"

/* Holds the messages that a retry has decoded, until they have landed. */
#define RETRY_TABLE WORK_PREFIX "retry"

/* Displaced tables that are kept have our prefix too; see kept_tables.h. */
#define KEPT_PREFIX OWN_PREFIX "kept_"

/* The prefixes that a database's tables have. A zeroed one is that of a new database. */
typedef struct {
    bool has_own, has_sqltide;
} Prefixes;

#define ONLY_OWN ((Prefixes){.has_own = true})
#define ONLY_SQLTIDE ((Prefixes){.has_sqltide = true})

/* Takes account of one of the database's relations. */
void prefixes_note(Prefixes *prefixes, const char *relation);

const char *metadata_prefix(Prefixes prefixes);

/* The table's name in such a database. With a Catalog, use catalog_metadata_name. */
const char *metadata_name(Prefixes prefixes, MetadataTable table);

/* Its name without a prefix. */
const char *metadata_stem(MetadataTable table);

/* Whether `relation` is that table, with either prefix. */
bool metadata_is(const char *relation, MetadataTable table);

/* Whether `relation` has either prefix, as work objects do too. */
bool metadata_has_prefix(const char *relation);

/* CREATE TABLE IF NOT EXISTS for a table other than the lock and the dead letters. `topology` may
 * be NULL. A Replicated database creates the table on every replica, so there its rows follow. */
Sql metadata_create_sql(Arena *arena, const Topology *topology, const char *database,
                        Prefixes prefixes, MetadataTable table);
