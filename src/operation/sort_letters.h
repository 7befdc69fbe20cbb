/* sort_letters.h: finding out which of a source's dead letters can now be decoded. */
#pragma once

#include "clickhouse/client.h"
#include "plan/letters/source_retry.h"

/* Fills in the rest of `sorted`, which has its set. It only reads. Reports and returns false if the
 * server cannot be asked. */
bool letters_sort(Client *client, Diags *diags, SortedLetters *sorted);
