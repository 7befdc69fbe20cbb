/* rules.h: what the files that judge sources, models and the database share. Private to this
 * folder. */
#pragma once

#include "clickhouse/json_queries.h"
#include "monitor/status.h"

/* In the order in which they are listed. The first makes a project unhealthy, and the second keeps
 * it from being called healthy. */
typedef enum { LEVEL_ERROR, LEVEL_UNKNOWN, LEVEL_WARNING, LEVELS } Level;

typedef struct {
    Level level;
    const char *kind;    /* a word for programs, which must not change */
    const char *message; /* names things, and quotes no data */

    /* Each is optional. */
    const char *cause, *hint;
    const char *source, *audit, *file;
    Strings models;
    const json_t *kafka_message;
    const struct ModelRule *rule; /* what makes the message, once all its models are known */
} Problem;

typedef struct {
    Arena *arena;
    const StatusFacts *facts;
    LIST(Problem *) problems;
    Map verdicts;       /* by name: the object of each source and model that has been judged */
    Map dead_letters;   /* by name: its row of the counts */
    Map failing_audits; /* by model: their names, as Strings */
    bool is_partial;    /* something has not been read yet */
} Judging;

Problem *problem_add(Judging *judging, Level level, const char *kind, const char *form, ...)
    PRINTF_LIKE(4, 5) __attribute__((returns_nonnull));

/* The reading of a source or model in the section `part` of a document, or NULL. */
const json_t *judging_reading(Judging *judging, const json_t *document, const char *part,
                              const char *name);

/* Whether a run that is alive, or may be, holds the lock. It explains some states. */
bool judging_sees_run(const Judging *judging);

/* Adds a problem if it has any, and returns their number or null. */
json_t *judge_dead_letters(Judging *judging, const char *name, bool is_source);

/* Each adds its problems and returns its entry in the status. A model comes after its inputs. */
json_t *judge_source(Judging *judging, const Source *source);
json_t *judge_model(Judging *judging, const Model *model);

/* Returns an entry for each audit, and fills `failing_audits`. */
json_t *judge_audits(Judging *judging);

/* Words the problems that several models may share. */
void model_problems_finish(Judging *judging);
