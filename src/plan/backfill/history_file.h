/* history_file.h: a file that is to be loaded, and what its name and its first bytes say. */
#pragma once

#include "base/diag.h"
#include "base/upload.h"
#include "schema/table_spec.h"

typedef enum { FILE_UNKNOWN, FILE_JSON, FILE_CSV, FILE_PARQUET, FILE_LINES } FileFormat;

extern const char *const file_format_names[]; /* as --format takes them */

typedef enum {
    FILE_NEW,      /* this run loads it */
    FILE_KNOWN,    /* an earlier run has loaded it, or this one does under another name */
    FILE_HAS_NONE, /* it has no rows */
} FileState;

/* What reading all of a file has shown. Times are milliseconds since 1970. */
typedef struct {
    int64_t rows, oldest, newest;
    const char *digest;    /* equal for files with the same rows */
    int64_t flawed_rows;   /* those that cannot be messages */
    int64_t first_flawed;  /* its number, from 1 */
    int flaw;              /* a RowFlaw: what is wrong with that one */
    const char *excerpt;   /* of what is wrong */
    int64_t repaired_rows; /* those with U+FFFD, which stands for bytes that are not UTF-8 */
    const char *first_row; /* its hash */
} FileTally;

typedef struct {
    const char *name;    /* for people, without secrets */
    const char *listed;  /* of a remote file: see location.h */
    Upload upload;       /* of a local file; a remote one has only the size, or -1, and encoding */
    int64_t modified_ns; /* of a local file */
    const char *signature; /* tells without reading it that it is the same file; or NULL */
    FileFormat format;
    Columns columns; /* only Parquet's have types; none if they are not known */
    char delimiter;  /* of CSV */

    FileState state;
    int64_t number;      /* in its landing table; of a known file, that of its original */
    const char *same_as; /* the name of that original */
    FileTally tally;
} HistoryFile;

typedef LIST(HistoryFile *) HistoryFiles;

/* Reports and returns FILE_UNKNOWN if `word` is no format's name. */
FileFormat file_format_parse(Diags *diags, const char *word);

/* Sets the format, which is `given` unless that is unknown, and the encoding. `start` has the first
 * bytes of a local file, and is NULL for a remote one. Reports and returns false if the format is
 * unknown, or is not the file's. */
bool history_file_identify(Diags *diags, HistoryFile *file, FileFormat given, const Buf *start);

/* Sets the columns of a text file. Reports and returns false if CSV has no header. */
bool history_file_read_header(Diags *diags, HistoryFile *file, const char *first_line);

/* Those in that state. */
HistoryFiles history_files_in(Arena *arena, const HistoryFiles *files, FileState state);

/* The rows, the span of time and the repaired rows of all those in that state. */
FileTally history_files_sum(const HistoryFiles *files, FileState state);
