#include "operation/build_request.h"

#include "base/text.h"
#include "plan/selection.h"
#include "plan/start_time.h"

bool build_settle_request(Diags *diags, const Manifest *manifest, PlanRequest *request)
{
    if (request->start_time &&
        !(request->start_time = start_time_parse(diags, "--start-time", request->start_time)))
        return false;
    if (request->keep_before &&
        !(request->keep_before = start_time_parse(diags, "--keep-before", request->keep_before)))
        return false;
    bool is_virtual = plan_request_has_mode(diags->arena, manifest, request, MODE_VIRTUAL);
    bool is_sound = plan_check_request(diags, manifest, request);
    build_request_for_mode(request, is_virtual ? MODE_VIRTUAL : MODE_DIRECT);
    return is_sound;
}

/* Whoever asks for a prune has not asked for every table to be replayed. */
void build_request_for_mode(PlanRequest *request, PipelineMode mode)
{
    request->mode = mode;
    if (mode == MODE_DIRECT && request->prunes && !request->changed && request->select.count == 0)
        request->changed = request->is_changed_implied = true;
}

bool build_is_mixed(Arena *arena, const Manifest *manifest, const PlanRequest *request)
{
    return request->mode == MODE_VIRTUAL &&
           plan_request_has_mode(arena, manifest, request, MODE_DIRECT);
}

static void add_option(Arena *arena, Strings *words, const char *option, const char *value)
{
    if (!value)
        return;
    PUSH(arena, *words, option);
    PUSH(arena, *words, value);
}

static const char *time_word(Arena *arena, const char *time)
{
    return time ? text_format(arena, "%sZ", text_replace(arena, time, " ", "T")) : NULL;
}

Strings build_command_words(Arena *arena, const PlanRequest *request)
{
    Strings words = {0};
    PUSH(arena, words, "build");
    if (request->select.count > 0)
        PUSH(arena, words, "--select");
    EACH(i, request->select)
        PUSH(arena, words, request->select.items[i]);
    if (request->changed && !request->is_changed_implied)
        PUSH(arena, words, "--changed");
    if (request->prunes)
        PUSH(arena, words, "--prune");
    if (request->include_missing_upstream)
        PUSH(arena, words, "--include-missing-upstream");
    if (request->full_refresh)
        PUSH(arena, words, "--full-refresh");
    if (request->no_replay)
        PUSH(arena, words, "--no-replay");
    if (request->allows_history_loss)
        PUSH(arena, words, "--allow-history-loss");
    add_option(arena, &words, "--rebuild", request->rebuild);
    add_option(arena, &words, "--deployment-id", request->deployment_id);
    add_option(arena, &words, "--start-time", time_word(arena, request->start_time));
    add_option(arena, &words, "--keep-before", time_word(arena, request->keep_before));
    return words;
}

/* Put together from the request, never from argv, which may hold a password. */
const char *build_command_text(Arena *arena, const PlanRequest *request)
{
    Strings words = build_command_words(arena, request);
    return text_format(arena, "stb %s", strings_join(arena, &words, " "));
}
