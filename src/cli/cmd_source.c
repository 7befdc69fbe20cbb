#include "base/term.h"
#include "base/text.h"
#include "cli/changing.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "kafka/registry.h"
#include "operation/sample_fields.h"
#include "plan/codes.h"
#include "project/proto_schema.h"
#include "report/source_schema.h"
#include "report/upkeep_report.h"
#include "resource/source_kind.h"

#include <stdlib.h>

/* The Kafka source that the command line names. Reports and returns NULL if there is none. */
static const Source *named_source(Invocation *call, const Source *const *sources, size_t count)
{
    const char *name = call->options.arguments.items[0];
    Strings names = {0};
    for (size_t i = 0; i < count; i++) {
        if (source_is_managed(sources[i]) && text_equal(sources[i]->name, name))
            return sources[i];
        if (source_is_managed(sources[i]))
            PUSH(call->arena, names, sources[i]->name);
    }
    diag_suggest(diag_error(call->diags, CODE_BAD_SELECTOR, NOWHERE,
                            "the project has no Kafka source '%s'", name),
                 name, &names);
    return NULL;
}

/* Without the models, which are yet to be written. */
static const Source *load_source(Invocation *call, const Config *config)
{
    Macros *macros =
        macros_start(call->diags, config, declarations_load(call->diags, config->root));
    Sources sources = sources_load_without_schemas(call->diags, config, macros);
    macros_stop(macros);
    if (call->diags->errors > 0)
        return NULL;
    call->diags->list.count = 0; /* warnings about the project are for compile to show */
    return named_source(call, (const Source *const *)sources.list.items, sources.list.count);
}

/* A record's fields are listed one by one, so that it can gain more without breaking the source. */
static const char *from_registry(Invocation *call, const Source *source)
{
    const SchemaRegistry *registry = &source->kafka.decoding.registry;
    Span place = value_entry(source->definition, "schema_registry")->key_span;
    RegistryAnswer answer = registry_ask(call->arena, registry);
    if (registry->subjects.count == 0)
        answer = (RegistryAnswer){.failure = "a pattern of topics names no subject",
                                  .hint = "give the registry a 'subject'"};
    if (answer.failure) {
        diag_error(call->diags, CODE_BAD_REGISTRY_ANSWER, place, "%s", answer.failure)->hint =
            answer.hint;
        return NULL;
    }
    FieldProposals fields = {0};
    EACH(i, answer.fields) {
        if (!answer.fields.items[i].has_children)
            PUSH(call->arena, fields, answer.fields.items[i].proposal);
    }
    return source_schema_yaml(call->arena, &fields);
}

static const char *from_proto(Invocation *call, const Source *source)
{
    FieldProposals fields = proto_propose(call->arena, source->kafka.decoding.message);
    return source_schema_yaml(call->arena, &fields);
}

static const char *from_messages(Invocation *call, const Config *config, const Source *source)
{
    Client *client = connect_to_target(call, config);
    if (!client)
        return NULL;
    SampledFields sampled = fields_sample(client, call->diags, config->database, source);
    client_close(client);
    return sampled.fields.count > 0
               ? source_schema_model(call->arena, source, &sampled.fields, sampled.origin)
               : NULL;
}

static int run_schema(Invocation *call)
{
    const Config *config = load_config(call);
    const Source *source = config ? load_source(call, config) : NULL;
    if (!source)
        return EXIT_FAILURE;
    MessageFormat format = source->kafka.decoding.format;
    const char *text = format == FORMAT_AVRO       ? from_registry(call, source)
                       : format == FORMAT_PROTOBUF ? from_proto(call, source)
                                                   : from_messages(call, config, source);
    if (text)
        fputs(term_printable(call->arena, text), stdout);
    return text ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command source_schema_command = {
    .name = "source schema",
    .summary = "Print a Kafka source's schema, or a first model for its JSON",
    .details = "For Avro it asks the schema registry, and for Protobuf it reads the .proto file.\n"
               "For JSON it has ClickHouse infer the types from some messages.",
    .argument_names = "NAME",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = {project_options, connection_options},
    .run = run_schema,
};

typedef struct {
    Changing changing;
    const Source *source;
    const SourceUpdate *update;
} Applying;

static const Workflow *plan(CatalogChange *change, Diags *diags, const Catalog *catalog)
{
    Applying *applying = (Applying *)change;
    applying->update = plan_source_update(diags, change->manifest, catalog, applying->source);
    return applying->update ? applying->update->workflow : NULL;
}

static json_t *summary(const CatalogChange *change)
{
    return source_update_json(((const Applying *)change)->update);
}

static const char *preview(const Changing *changing)
{
    return source_update_preview(changing->call->arena, ((const Applying *)changing)->update);
}

static const char *result(const Changing *changing)
{
    return source_update_result(changing->call->arena, ((const Applying *)changing)->update);
}

static int run_apply(Invocation *call)
{
    const Manifest *manifest = load_manifest_quietly(call);
    if (!manifest)
        return EXIT_FAILURE;
    CatalogChange change = {
        {.config = manifest->config}, "source apply", manifest, plan, .summary = summary};
    Applying applying = {{change, call, "Recreate this consumer?", "change", preview, result},
                         .source =
                             named_source(call, manifest->sources.items, manifest->sources.count)};
    return applying.source ? changing_run(&applying.changing) : EXIT_FAILURE;
}

const Command source_apply_command = {
    .name = "source apply",
    .summary = "Recreate a Kafka source's consumer as the project declares it",
    .details = "Use it for a change that a plan cannot see, such as a new password or a removed\n"
               "setting. It also updates the landing table's settings. The rows and offsets are\n"
               "kept, and no model is rebuilt.",
    .argument_names = "NAME",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = {changing_options, project_options, connection_options},
    .run = run_apply,
};
