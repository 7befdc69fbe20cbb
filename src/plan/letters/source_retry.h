/* source_retry.h: the steps that land the dead letters of sources which can now be decoded.
 *
 * Each batch is decoded into a work table, and goes from there into the landing table, whose views
 * carry it on. Then its letters are deleted. A message that the landing table has is not inserted
 * again, and recovery lets an insert finish, so a run may end anywhere and be repeated. */
#pragma once

#include "plan/letters/source_retry_sql.h"
#include "workflow/workflow.h"

/* What trying a set of letters has shown. */
typedef struct {
    LetterSet set;
    LetterBatches decodable;
    int64_t messages, decodable_messages;
    Strings reasons; /* some of those why the rest are not */
} SortedLetters;

typedef LIST(SortedLetters) SortedLetterSets;

/* Reports and returns false unless the source is live as the project declares it. */
bool retry_check_source(Diags *diags, const Catalog *catalog, const Source *source);

void add_source_retries(Workflow *workflow, const Catalog *catalog, const SortedLetterSets *sets);
