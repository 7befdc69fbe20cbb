/* deploying.h: what the commands on deployments share. */
#pragma once

#include "cli/options.h"
#include "operation/maintenance.h"
#include "operation/operation.h"

extern const Option json_option[], latest_option[];

/* What a command needs of the project. Each includes those before it. */
typedef enum { NEEDS_CONFIG, NEEDS_VIRTUAL_PIPELINE, NEEDS_MODELS } CommandNeeds;

/* Refuses a project that lacks what the command needs, then connects. It compiles the project only
 * if it has to, so a broken model file does not stop a rollback. Returns `body`'s exit code. */
int deploying_run(Invocation *call, CommandNeeds needs,
                  int (*body)(Invocation *call, Maintenance *maintenance));

/* Checks that exactly one of an id and the option `alternative` was given, and reports otherwise.
 */
bool deploying_check_id(Invocation *call, const char *alternative, bool is_given);

/* The id on the command line, or NULL. */
const char *deploying_id(const Invocation *call);

/* Prints the document under --json, and otherwise the text. Takes over the reference. */
void deploying_print(Invocation *call, json_t *document, const char *text);

/* Runs the operation and, if it succeeded, prints its summary or what `describe` says, which is
 * optional. Returns the exit code. */
int deploying_apply(Invocation *call, Maintenance *maintenance, const OperationKind *kind,
                    const char *(*describe)(Arena *arena, const Maintenance *maintenance));
