#include "operation/history_files.h"

#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"
#include "operation/compressed_file.h"
#include "operation/local_files.h"
#include "plan/backfill/codes.h"
#include "plan/backfill/messages.h"

#include <string.h>

static bool report_unreadable(Client *client, Diags *diags, const BackfillRequest *request,
                              const char *name, const Reply *reply)
{
    Diag *diag = client_report(client, diags, reply, text_format(diags->arena, "read '%s'", name));
    if (reply->failure != FAILURE_SERVER || diag->hint)
        return false;
    diag->code = CODE_FILE_UNREADABLE;
    if (request->location.kind == LOCATION_LOCAL)
        diag_hint(diag, "check that the file is whole, and has this format");
    else if (request->location.kind == LOCATION_S3 && !request->location.access.key_id)
        diag_hint(diag, "the request was not signed; a private bucket needs an s3:// URL, "
                        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    else
        diag_hint(diag,
                  "check that the file is whole, and that the ClickHouse server can reach it");
    return false;
}

/* Not every server's ETag stands for the bytes, so it counts only at one URL. */
static const char *remote_signature(Arena *arena, const Location *location, const char **cells)
{
    if (!cells[1] || !cells[2])
        return NULL;
    const char *url = location_file_url(arena, location, cells[0]);
    return text_format(
        arena, "remote:%s",
        hash_text(arena, text_format(arena, "%s %s %s %s", url, cells[0], cells[1], cells[2])));
}

static void warn_if_unchecked(Diags *diags, const HistoryFiles *files)
{
    Strings names = {0};
    EACH(i, *files) {
        if (frames_need_check(files->items[i]->upload.encoding))
            PUSH(diags->arena, names, files->items[i]->name);
    }
    if (names.count > 0)
        diag_hint(diag_warning(diags, CODE_MAY_BE_CUT_OFF, NOWHERE,
                               "ClickHouse may not notice if zstd or LZ4 is cut off, as in %s",
                               text_name_list(diags->arena, &names)),
                  "compare the number of loaded rows with what was written; stb checks a local "
                  "file itself");
}

static bool find_remote(Client *client, Diags *diags, const BackfillRequest *request,
                        HistoryFiles *files)
{
    Arena *arena = diags->arena;
    const Location *location = &request->location;
    Request listing = {location_listing_sql(arena, location),
                       messages_settings(arena, request, &(HistoryFile){.listed = ""}),
                       .must_be_whole = true};
    PUSH(arena, listing.settings, (Setting){"s3_skip_empty_files", "0"});
    Reply reply = client_read_patiently(client, arena, listing);
    Rows rows = reply_checked_rows(arena, &reply, 3);
    if (reply.failure)
        return report_unreadable(client, diags, request, location->shown, &reply);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        HistoryFile *file = NEW(arena, HistoryFile);
        *file = (HistoryFile){location_file_name(arena, location, cells[0]), cells[0],
                              .upload.size = cells[1] ? text_integer(cells[1]) : -1,
                              .signature = remote_signature(arena, location, cells)};
        if (file->upload.size == 0 && location->kind == LOCATION_S3)
            file->state = FILE_HAS_NONE;
        else if (!history_file_identify(diags, file, request->format, NULL))
            return false;
        PUSH(arena, *files, file);
    }
    if (rows.count == 0)
        diag_hint(diag_error(diags, CODE_NO_ROWS, NOWHERE, "no file matches '%s'", location->shown),
                  "a '*' stays within a folder, and '**' goes into those below");
    warn_if_unchecked(diags, files);
    return rows.count > 0;
}

bool history_files_find(Client *client, Diags *diags, const BackfillRequest *request,
                        HistoryFiles *files)
{
    return request->location.kind == LOCATION_LOCAL ? local_files_find(diags, request, files)
                                                    : find_remote(client, diags, request, files);
}

/* A footer's text is several times its size, so it does not outlive its query. The reply has no
 * body if the footer could not be read, which has been reported. */
static Reply describe_local_parquet(Client *client, Diags *diags, const HistoryFile *file)
{
    Arena scratch = {0};
    Buf footer = {.arena = &scratch};
    Reply reply = {0};
    if (local_file_footer(diags, file, &footer))
        reply = client_read(client, diags->arena,
                            SQL_FORMAT(&scratch, "DESCRIBE format(Parquet, unhex(?))",
                                       TEXT(text_hex(&scratch, (const unsigned char *)footer.data,
                                                     footer.length))));
    arena_free(&scratch);
    return reply;
}

static bool describe_parquet(Client *client, Diags *diags, const BackfillRequest *request,
                             HistoryFile *file)
{
    Arena *arena = diags->arena;
    Reply reply =
        file->listed
            ? client_read_patiently(
                  client, arena,
                  (Request){SQL_FORMAT(arena, "DESCRIBE ?",
                                       location_file_sql(arena, &request->location, file->listed,
                                                         LITERAL("'Parquet'"), SECRETS_REVEALED)),
                            .settings = messages_settings(arena, request, file)})
            : describe_local_parquet(client, diags, file);
    if (reply.failure)
        return report_unreadable(client, diags, request, file->name, &reply);
    Rows rows = reply.body ? reply_rows(arena, &reply) : (Rows){0};
    for (size_t i = 0; i < rows.count && rows.items[i].count >= 2; i++)
        PUSH(arena, file->columns,
             (Column){rows.items[i].items[0], .type = rows.items[i].items[1]});
    return reply.body != NULL;
}

/* Only an insert can be sent compressed data, so the line goes through a temporary table. It is
 * read before the server comes to where the upload is cut short. */
static Reply unpack_first_line(Client *client, Arena *arena, const HistoryFile *file)
{
    enum { ENOUGH = 8 << 20 };
    Upload start = file->upload;
    start.size = start.size < ENOUGH ? start.size : ENOUGH;
    Request request = {
        .sql = LITERAL("CREATE TEMPORARY TABLE first_line (line String) ENGINE = Memory")};
    PUSH(arena, request.settings, (Setting){"session_id", random_uuid(arena)});
    Reply reply = client_send(client, arena, &request);
    if (reply.failure)
        return reply;
    Request insert = request;
    insert.sql =
        LITERAL("INSERT INTO first_line SELECT line FROM input('line String') LIMIT 1\n"
                "SETTINGS max_block_size = 1, max_insert_block_size = 1, max_threads = 1,\n"
                "  input_format_parallel_parsing = 0 FORMAT LineAsString");
    insert.upload = &start;
    reply = client_send(client, arena, &insert);
    request.sql = LITERAL("SELECT line FROM first_line");
    return reply.failure ? reply : client_send(client, arena, &request);
}

static const char *first_line(Client *client, Diags *diags, const BackfillRequest *request,
                              const HistoryFile *file)
{
    Arena *arena = diags->arena;
    if (!file->listed && !file->upload.encoding)
        return local_file_first_line(diags, file);
    Reply reply;
    if (file->listed)
        reply = client_read_patiently(
            client, arena,
            (Request){SQL_FORMAT(arena, "SELECT line FROM ? LIMIT 1",
                                 messages_table_sql(arena, request, file, "LineAsString",
                                                    LITERAL("line String"), SECRETS_REVEALED)),
                      .settings = messages_settings(arena, request, file)});
    else
        reply = unpack_first_line(client, arena, file);
    if (reply.failure) {
        report_unreadable(client, diags, request, file->name, &reply);
        return NULL;
    }
    const char *line = reply_value(arena, &reply);
    return line ? text_copy_bytes(arena, line, strcspn(line, "\r")) : "";
}

bool history_file_describe(Client *client, Diags *diags, const BackfillRequest *request,
                           HistoryFile *file)
{
    bool has_schema = request->source->kafka.decoding.fields.count > 0;
    if (!file->listed && !local_file_check_end(diags, file))
        return false;
    if (file->format == FILE_PARQUET && !describe_parquet(client, diags, request, file))
        return false;
    if (file->format == FILE_CSV || (file->format == FILE_JSON && has_schema)) {
        const char *line = first_line(client, diags, request, file);
        if (!line || !history_file_read_header(diags, file, line))
            return false;
    }
    return messages_check(diags, request, file);
}
