#include "plan/backfill/history_file.h"

#include "base/text.h"
#include "plan/backfill/codes.h"

#include <string.h>

#define BOM "\xEF\xBB\xBF"
#define FORMATS "jsonl, csv, parquet or lines"

const char *const file_format_names[] = {NULL, "jsonl", "csv", "parquet", "lines"};

/* The endings of files, and ClickHouse's own names. */
static const struct {
    const char *word;
    FileFormat format;
} words[] = {{"jsonl", FILE_JSON},       {"ndjson", FILE_JSON}, {"json", FILE_JSON},
             {"JSONEachRow", FILE_JSON}, {"csv", FILE_CSV},     {"CSVWithNames", FILE_CSV},
             {"parquet", FILE_PARQUET},  {"pq", FILE_PARQUET},  {"lines", FILE_LINES}};

static const struct {
    const char *encoding, *ending, *magic;
} compressions[] = {{"gzip", ".gz", "\x1F\x8B"},           {"zstd", ".zst", "\x28\xB5\x2F\xFD"},
                    {"zstd", ".zstd", "\x50\x2A\x4D\x18"}, /* as pzstd begins */
                    {"xz", ".xz", "\xFD\x37\x7A\x58\x5A"}, {"bz2", ".bz2", "BZh"},
                    {"lz4", ".lz4", "\x04\x22\x4D\x18"}};

static FileFormat format_called(const char *word)
{
    for (size_t i = 0; i < COUNT(words); i++) {
        if (text_equal_any_case(word, words[i].word))
            return words[i].format;
    }
    return FILE_UNKNOWN;
}

FileFormat file_format_parse(Diags *diags, const char *word)
{
    if (!format_called(word))
        diag_error(diags, CODE_BAD_FILE_FORMAT, NOWHERE, "--format is " FORMATS ", not '%s'", word);
    return format_called(word);
}

static bool refuse(Diags *diags, const HistoryFile *file, const char *fact, const char *hint)
{
    diag_error(diags, CODE_BAD_FILE_FORMAT, NOWHERE, "'%s' %s", file->name, fact)->hint = hint;
    return false;
}

static bool check_start(Diags *diags, const HistoryFile *file, const char *start)
{
    if (text_starts_with(start, "\xFF\xFE") || text_starts_with(start, "\xFE\xFF"))
        return refuse(diags, file, "is in UTF-16", "convert it: iconv -f UTF-16 -t UTF-8");
    if (text_starts_with(start, "PK\3\4"))
        return refuse(diags, file, "is a zip archive", "unpack it first");
    if (text_starts_with(start, "PAR1\x15") && file->format != FILE_PARQUET)
        return refuse(diags, file, "is Parquet, and not text", "give --format parquet");
    return true;
}

/* A local file's bytes say how it is compressed, whatever it is called. */
bool history_file_identify(Diags *diags, HistoryFile *file, FileFormat given, const Buf *start)
{
    char *name = text_lower(diags->arena, file->listed ? file->listed : file->name);
    const char *bytes = start && start->length > 0 ? start->data : "";
    for (size_t i = 0; i < COUNT(compressions); i++) {
        bool has_ending = text_ends_with(name, compressions[i].ending);
        if (start ? text_starts_with(bytes, compressions[i].magic) : has_ending)
            file->upload.encoding = compressions[i].encoding;
        if (has_ending)
            *strrchr(name, '.') = '\0';
    }
    const char *ending = strrchr(name, '.');
    file->format = given ? given : format_called(ending ? ending + 1 : "");
    if (!file->format)
        return refuse(diags, file, "has no ending that tells its format", "give --format " FORMATS);
    if (file->format == FILE_PARQUET && file->upload.encoding)
        return refuse(diags, file, "is compressed as a whole, which Parquet cannot be",
                      "unpack it first");
    if (start && file->format == FILE_PARQUET && !text_starts_with(bytes, "PAR1"))
        return refuse(diags, file, "is not Parquet", "give its format with --format " FORMATS);
    return check_start(diags, file, bytes);
}

/* A first record that spans lines tells nothing. */
static void read_keys(Arena *arena, HistoryFile *file, const char *line)
{
    json_t *record = json_loads(line, JSON_DECODE_INT_AS_REAL | JSON_DISABLE_EOF_CHECK, NULL);
    json_t *value;
    const char *key;
    json_object_foreach(record, key, value)
        PUSH(arena, file->columns, (Column){.name = text_copy(arena, key)});
    json_decref(record);
}

static char find_delimiter(const char *line)
{
    for (const char *candidate = ",;\t|"; *candidate; candidate++) {
        bool is_quoted = false;
        for (const char *at = line; *at; at++) {
            is_quoted ^= *at == '"';
            if (*at == *candidate && !is_quoted)
                return *candidate;
        }
    }
    return ',';
}

static Strings split_header(Arena *arena, const char *line, char delimiter)
{
    Strings names = {0};
    Buf name = {.arena = arena};
    for (bool is_quoted = false;; line++) {
        if (!*line || (*line == delimiter && !is_quoted)) {
            PUSH(arena, names, text_trim(arena, buf_text(&name)));
            name = (Buf){.arena = arena};
        } else if (*line != '"' || (is_quoted && line[1] == '"')) {
            buf_byte(&name, *line);
            line += *line == '"';
        } else {
            is_quoted = !is_quoted;
        }
        if (!*line)
            return names;
    }
}

static bool read_names(Diags *diags, HistoryFile *file, const char *line)
{
    Arena *arena = diags->arena;
    if (*line == '{' || *line == '[')
        return refuse(diags, file, "looks like JSON, and not like CSV", "give --format jsonl");
    if (!text_equal(line, utf8_repair(arena, line)))
        return refuse(diags, file, "is not in UTF-8", "convert it, for instance with iconv");
    file->delimiter = find_delimiter(line);
    Strings names = split_header(arena, line, file->delimiter);
    EACH(i, names) {
        const char *name = names.items[i];
        if (!name[strspn(name, "0123456789.-")] || columns_find(&file->columns, name))
            return refuse(diags, file,
                          text_format(arena, "has no header: column %zu would be called '%.40s'%s",
                                      i + 1, name,
                                      columns_find(&file->columns, name) ? " too" : ""),
                          "the first line of CSV gives each column a name of its own");
        PUSH(arena, file->columns, (Column){.name = name});
    }
    return true;
}

bool history_file_read_header(Diags *diags, HistoryFile *file, const char *first_line)
{
    if (!check_start(diags, file, first_line))
        return false;
    first_line += text_starts_with(first_line, BOM) ? strlen(BOM) : 0;
    if (file->format == FILE_CSV)
        return read_names(diags, file, first_line);
    read_keys(diags->arena, file, first_line);
    return true;
}

HistoryFiles history_files_in(Arena *arena, const HistoryFiles *files, FileState state)
{
    HistoryFiles found = {0};
    EACH(i, *files) {
        if (files->items[i]->state == state)
            PUSH(arena, found, files->items[i]);
    }
    return found;
}

FileTally history_files_sum(const HistoryFiles *files, FileState state)
{
    FileTally sum = {0};
    EACH(i, *files) {
        const FileTally *own = &files->items[i]->tally;
        if (files->items[i]->state != state || own->rows == 0)
            continue;
        sum.oldest = sum.rows == 0 || own->oldest < sum.oldest ? own->oldest : sum.oldest;
        sum.newest = sum.rows == 0 || own->newest > sum.newest ? own->newest : sum.newest;
        sum.rows += own->rows;
        sum.repaired_rows += own->repaired_rows;
    }
    return sum;
}
