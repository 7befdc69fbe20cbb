#include "plan/backfill/backfill_check.h"

#include "base/dates.h"
#include "base/text.h"
#include "catalog/backfills.h"
#include "catalog/claims.h"
#include "plan/backfill/codes.h"
#include "plan/backfill/messages.h"
#include "plan/changes/source_state.h"
#include "sql/parser.h"
#include "sql/type_facts.h"

#include <inttypes.h>

bool review_source(Diags *diags, const Catalog *catalog, const Source *source)
{
    const Relation *landing = catalog_relation(catalog, source->relation);
    const char *owner = landing ? stamp_project(catalog, landing) : NULL;
    if (owner && !claims_name_this(catalog->claims, owner))
        diag_hint(diag_error(diags, CODE_CANNOT_BACKFILL, source->span,
                             "'%s' belongs to the project '%s'", landing->name, owner),
                  "run the backfill in that project");
    else if (!landing || source_drifted_settings(catalog, source).count > 0)
        diag_hint(diag_error(diags, CODE_CANNOT_BACKFILL, source->span,
                             "source '%s' is not built as the project now declares it",
                             source->name),
                  "build a model that reads it first, as 'stb build --changed' does");
    else
        return true;
    return false;
}

static void warn_of_joins(Diags *diags, const BackfillPlan *plan, FlowView feed)
{
    const Relation *joined = flow_joined_table(plan->catalog, &plan->flow, feed);
    if (joined)
        diag_hint(diag_warning(diags, CODE_JOINS_LOADED_TABLE, NOWHERE,
                               "'%s' reads '%s' as it is before this load, so its new rows find no "
                               "matches among the loaded ones",
                               feed.view->target->name, joined->name),
                  "rebuild its model afterwards, with 'stb build --select'");
}

static bool holds_position(Arena *arena, const Relation *table, Role role)
{
    const Column *column = relation_column(table, role_columns[role]);
    TypeFacts type = column ? sql_type_facts(arena, column->type) : (TypeFacts){0};
    return type.family != TYPE_INTEGER ||
           (role == ROLE_PARTITION ? !type.is_unsigned : type.bits >= 64);
}

static void warn_of_table(Diags *diags, const Relation *table)
{
    Arena *arena = diags->arena;
    if (flow_prefers_latest(arena, table, true))
        diag_hint(diag_warning(diags, CODE_HISTORY_WINS, NOWHERE,
                               "in '%s' the row that came last counts, so loaded rows take the "
                               "place of newer ones with the same key",
                               table->name),
                  "give its engine a version that comes from the message, such as its time");
    if (!holds_position(arena, table, ROLE_PARTITION) || !holds_position(arena, table, ROLE_OFFSET))
        diag_hint(diag_warning(diags, CODE_UNSIGNED_POSITIONS, NOWHERE,
                               "'%s' cannot hold the positions of loaded rows, so later plans may "
                               "take them for lost history",
                               table->name),
                  "cast _replay_partition to Int32 and _replay_offset to Int64, and build first");
}

static void warn_if_read(Diags *diags, const BackfillPlan *plan, const char *column,
                         const char *other_name, const char *value, const char *option)
{
    Strings tables = {0};
    EACH(i, plan->flow.feeds) {
        FlowView feed = plan->flow.feeds.items[i];
        const SqlNode *query =
            feed.input == plan->flow.tables.items[0]
                ? sql_try_parse(diags->arena, sql_parse_statement, feed.view->query)
                : NULL;
        if (query && !metadata_is(feed.view->target->name, DEAD_LETTERS_TABLE) &&
            (sql_mentions(query, column) || (other_name && sql_mentions(query, other_name))))
            strings_add_once(diags->arena, &tables, feed.view->target->name);
    }
    if (tables.count > 0)
        diag_hint(diag_warning(diags, CODE_MESSAGES_LACK_PART, NOWHERE,
                               "%s will be %s, and is read for %s", column, value,
                               text_name_list(diags->arena, &tables)),
                  "give it with %s", option);
}

void review_consequences(Diags *diags, const BackfillPlan *plan)
{
    const Flow *flow = &plan->flow;
    const BackfillRequest *request = plan->request;
    EACH(i, flow->unfed)
        diag_warning(diags, CODE_VIEW_NOT_FED, NOWHERE,
                     "the view '%s.%s' will not get the loaded rows, since %s",
                     flow->unfed.items[i].view->database, flow->unfed.items[i].view->name,
                     flow->unfed.items[i].reason);
    EACH(i, flow->feeds)
        warn_of_joins(diags, plan, flow->feeds.items[i]);
    EACH(i, flow->tables)
        warn_of_table(diags, flow->tables.items[i]);
    if (!request->timestamp_column)
        warn_if_read(diags, plan, "kafka_timestamp", role_columns[ROLE_TIMESTAMP],
                     "the time of the load", "--timestamp-column");
    if (!request->key_column)
        warn_if_read(diags, plan, "kafka_key", NULL, "empty", "--key-column");
    if (!*request->topic)
        warn_if_read(diags, plan, "kafka_topic", NULL, "empty", "--topic");
    if (plan->records.highest_landed > records_highest(&plan->records))
        diag_hint(diag_warning(diags, CODE_UNRECORDED_LOAD, NOWHERE,
                               "'%s' has rows from a file that is not on record, so stb cannot "
                               "tell whether these are the same",
                               flow->tables.items[0]->name),
                  "they have _replay_partition = " BACKFILL_PARTITION
                  " and a _replay_offset from %" PRId64 " on; look at them before you go on",
                  (records_highest(&plan->records) + 1) * FILE_OFFSETS);
}

static void report_flaw(Diags *diags, const BackfillPlan *plan, const HistoryFile *file)
{
    Arena *arena = diags->arena;
    const FileTally *tally = &file->tally;
    const char *fact = "is not valid JSON", *hint = "correct the file; JSON is in UTF-8, and has "
                                                    "any integer beyond 64 bits in quotes";
    if (tally->flaw == ROW_NOT_UTF8) {
        fact = "is not in UTF-8";
        hint = "convert the file, for instance with iconv";
    } else if (tally->flaw == ROW_WITHOUT_TIME) {
        fact = text_format(arena, "has no time in '%s'", plan->request->timestamp_column);
        hint = "a time is text such as 2031-03-09T14:05:00Z, or the seconds, milliseconds, "
               "microseconds or nanoseconds since 1970";
    }
    Diag *diag = diag_error(diags, CODE_BAD_FILE_ROW, NOWHERE, "row %s of '%s' %s%s%s",
                            text_grouped(arena, (uint64_t)tally->first_flawed), file->name, fact,
                            *tally->excerpt ? ": " : "", tally->excerpt);
    if (tally->flawed_rows > 1)
        diag_note(diag, NOWHERE, "%s of its %s cannot be loaded",
                  text_grouped(arena, (uint64_t)tally->flawed_rows),
                  text_counted(arena, (uint64_t)tally->rows, "row"));
    diag->hint = hint;
}

bool review_rows(Diags *diags, const BackfillPlan *plan)
{
    enum { MOST_REPORTS = 10 };
    size_t errors = diags->errors;
    for (size_t i = 0; i < plan->files.count && diags->errors < errors + MOST_REPORTS; i++) {
        if (plan->files.items[i]->tally.flawed_rows > 0)
            report_flaw(diags, plan, plan->files.items[i]);
    }
    return diags->errors == errors;
}

/* That is the sign of a file that has grown, or whose first copy was cut off between two rows. */
bool review_beginnings(Diags *diags, const BackfillPlan *plan)
{
    for (size_t i = 0; !plan->request->is_forced && i < plan->files.count; i++) {
        const HistoryFile *file = plan->files.items[i];
        const char *other = file->state == FILE_NEW
                                ? records_same_beginning(&plan->records, &plan->files, i)
                                : NULL;
        if (!other)
            continue;
        diag_hint(diag_error(diags, CODE_ROWS_OVERLAP, NOWHERE,
                             "'%s' begins with the same row as %s, and differs later", file->name,
                             text_equal(other, file->name)
                                 ? "when it was loaded"
                                 : text_format(diags->arena, "'%s'", other)),
                  "rows that are in both would be counted twice, so load a file with only the new "
                  "ones; or add --force if they are other events");
        return false;
    }
    return true;
}

Sql review_overlap_sql(const BackfillPlan *plan)
{
    Arena *arena = plan->catalog->arena;
    FileTally all = history_files_sum(&plan->files, FILE_NEW);
    if (!plan->request->timestamp_column)
        return NULL;
    return SQL_FORMAT(arena,
                      "SELECT count() FROM ? WHERE _replay_partition >= 0\n"
                      "  AND toUnixTimestamp64Milli(_replay_timestamp) BETWEEN ? AND ?",
                      relation_everywhere(arena, plan->flow.tables.items[0]), NUMBER(all.oldest),
                      NUMBER(all.newest));
}

static void warn_of_expiry(Diags *diags, const BackfillPlan *plan, size_t place)
{
    Arena *arena = diags->arena;
    const Relation *table = plan->flow.tables.items[place];
    Diag *diag = diag_warning(
        diags, CODE_EXPIRES_AT_ONCE, NOWHERE,
        "the retention of '%s' has passed for %s, which may be deleted at once", table->name,
        text_counted(arena, (uint64_t)plan->tables[place].expired, "loaded row"));
    diag_note(diag, NOWHERE, "its TTL is %s", table->ttl);
    if (place == 0)
        diag_hint(diag, "the models get them, but a rebuild would not; lengthen the source's "
                        "retention first, or give the models keep_history");
}

bool review_contents(Diags *diags, const BackfillPlan *plan, int64_t overlapping)
{
    Arena *arena = diags->arena;
    size_t before = diags->list.count;
    FileTally all = history_files_sum(&plan->files, FILE_NEW);
    EACH(i, plan->flow.tables) {
        if (plan->tables[i].expired > 0)
            warn_of_expiry(diags, plan, i);
    }
    if (overlapping > 0)
        diag_hint(
            diag_warning(diags, CODE_ROWS_OVERLAP, NOWHERE,
                         "the rows are from %s to %s UTC, and '%s' has %s of that time from Kafka",
                         utc_text(arena, all.oldest), utc_text(arena, all.newest),
                         plan->flow.tables.items[0]->name,
                         text_counted(arena, (uint64_t)overlapping, "message")),
            "an event that is in both is counted twice, so leave those out of the files");
    if (all.repaired_rows > 0)
        diag_hint(
            diag_warning(diags, CODE_BYTES_REPLACED, NOWHERE,
                         "in %s there is the character U+FFFD, which stands for bytes that are "
                         "not UTF-8",
                         text_counted(arena, (uint64_t)all.repaired_rows, "row")),
            "a message is JSON, so write binary columns as Base64 or hexadecimal text");
    return diags->list.count > before;
}
