#include "base/json.h"
#include "cli/load.h"

#include <stdio.h>
#include <stdlib.h>

static int run(Invocation *call)
{
    const Manifest *manifest = load_manifest(call);
    json_t *names = manifest ? json_array() : json_null();
    for (size_t i = 0; manifest && i < manifest->pipelines.count; i++)
        json_array_append_new(names, json_text(manifest->pipelines.items[i]->name));
    if (call->options.json)
        return load_print_json(call, JSON_OBJECT({"pipelines", names}));
    if (!manifest)
        return EXIT_FAILURE;
    fputs(json_to_document(call->arena, names), stdout);
    return EXIT_SUCCESS;
}

static const Option options[] = {
    {"--json", OPTION_SWITCH, FIELD(json),
     .help = "print one JSON document, including errors and warnings"},
    {0},
};

const Command discover_command = {
    .name = "discover",
    .summary = "Check the project and list its pipelines",
    .details = "Needs no server and writes nothing. The list is a JSON array.",
    .options = {project_options, options},
    .run = run,
};
