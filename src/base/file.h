/* file.h: files, folders and paths. A function that returns false leaves the reason in errno. */
#pragma once

#include "base/buf.h"
#include "base/list.h"

#include <sys/types.h>

/* `name` inside `folder`; an absolute `name` is returned as it is. */
char *path_join(Arena *arena, const char *folder, const char *name);

/* "a/b/c.sql" has the parent "a/b", the name "c.sql" and the stem "c". */
char *path_parent(Arena *arena, const char *path);
const char *path_name(const char *path);
char *path_stem(Arena *arena, const char *path);

/* The absolute path without links, or NULL if `path` does not exist. */
char *path_resolve(Arena *arena, const char *path);

/* These follow links. */
bool path_exists(const char *path);
bool path_is_folder(const char *path);

/* Removes a file, or a folder with all that is in it, without following links. Absence is fine. */
bool path_remove(const char *path);

/* Appends a regular file's bytes. One of more than `limit` bytes fails with EFBIG. */
bool file_read(Buf *out, const char *path, size_t limit);

/* Whether it is a regular file with just this content. If it merely differs, errno is 0. */
bool file_holds(const char *path, const char *text);

/* Creates or overwrites a file, and the folders that lead to it. */
bool file_write(const char *path, const void *bytes, size_t length);

/* The same, but readers see the old content or the new, never a part, and `mode` is applied. */
bool file_replace(const char *path, const char *text, mode_t mode);

/* Creates a folder and those that lead to it. That it exists is fine. */
bool folder_make(const char *path);

/* Creates an empty private folder named `prefix` plus random letters. NULL on failure. */
char *folder_make_unique(Arena *arena, const char *prefix);

/* The same, in the system's folder for temporary files. */
char *folder_make_temporary(Arena *arena, const char *prefix);

/* Appends the names in a folder, sorted by bytes. */
bool folder_list(Arena *arena, const char *path, Strings *names);

/* Writes all the bytes, whatever signals arrive meanwhile. */
bool descriptor_write(int descriptor, const void *bytes, size_t length);

/* Appends all that can be read until the end of input. */
bool descriptor_read(Buf *out, int descriptor);
