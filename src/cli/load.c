#include "cli/load.h"

#include "base/json.h"
#include "operation/workspace.h"

#include <stdio.h>
#include <stdlib.h>

const Manifest *load_manifest(Invocation *call)
{
    return workspace_compile(call->diags, &call->options.overrides);
}

const Manifest *load_manifest_quietly(Invocation *call)
{
    const Manifest *manifest = load_manifest(call);
    if (manifest)
        call->diags->list.count = 0;
    return manifest;
}

const Config *load_config(Invocation *call)
{
    return workspace_config(call->diags, &call->options.overrides);
}

int load_print_json(Invocation *call, json_t *more)
{
    bool ok = call->diags->errors == 0;
    json_object_set_new(more, "ok", json_boolean(ok));
    json_object_set_new(more, "diagnostics", diags_json(call->diags));
    call->diags->list.count = 0;
    fputs(json_to_document(call->arena, more), stdout);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
