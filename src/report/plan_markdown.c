#include "report/plan_markdown.h"

#include "base/text.h"
#include "clickhouse/client.h"
#include "report/plan_text.h"
#include "report/removal_report.h"

#include <string.h>

/* GitHub takes 65,536 characters. The blocks get this many bytes, which leaves enough for titles,
 * fences and a few lines of the poster's own. */
enum { ROOM = 58 * 1000, LONGEST_LINE = 2000 };

/* What gets room first, if there is too little. */
typedef enum { RANK_SUMMARY, RANK_FINDINGS, RANK_DETAIL, RANK_COUNT } Rank;

typedef struct {
    const char *title; /* Markdown of our own, or NULL */
    const char *language;
    Rank rank;
    Strings lines;
    size_t shown;
} Block;

typedef struct {
    Arena *arena;
    const PlanComment *comment;
    LIST(Block) blocks;
    bool has_clipped;
} Layout;

static const char *clipped(Layout *layout, const char *line)
{
    if (strlen(line) <= LONGEST_LINE)
        return line;
    int length = LONGEST_LINE;
    while (((unsigned char)line[length] & 0xc0) == 0x80)
        length--;
    layout->has_clipped = true;
    return text_format(layout->arena, "%.*s ... (the rest of the line is left out)", length, line);
}

/* The text plan names a model by two spaces and indents its diff by four. A diff is coloured by its
 * first column. */
static const char *as_diff(Arena *arena, const char *line)
{
    return text_starts_with(line, "    ") ? line + 4
           : text_starts_with(line, "  ") ? text_format(arena, "# %s", line + 2)
                                          : line;
}

/* A fence that is indented by four spaces closes nothing. */
static const char *unable_to_close(Arena *arena, const char *line)
{
    return text_starts_with(line + strspn(line, " \t"), "```") ? text_format(arena, "    %s", line)
                                                               : line;
}

static void add_block(Layout *layout, Rank rank, const char *title, const char *text, bool is_diff)
{
    Arena *arena = layout->arena;
    Strings lines = text_split(arena, secrets_masked(arena, &layout->comment->secrets, text), "\n");
    EACH(i, lines) {
        const char *line = is_diff ? as_diff(arena, lines.items[i]) : lines.items[i];
        lines.items[i] = unable_to_close(arena, clipped(layout, line));
    }
    if (lines.count > 0)
        PUSH(arena, layout->blocks,
             (Block){title, is_diff ? "diff" : "text", rank, .lines = lines});
}

static void add_section(Layout *layout, const PlanPart *part, const char *mode)
{
    const char *title = part->text + 1, *body = strchr(title, '\n');
    add_block(layout, part->kind == PLAN_WARNINGS ? RANK_FINDINGS : RANK_DETAIL,
              text_format(layout->arena, "%.*s%s", (int)(body - title), title, mode), body,
              part->kind == PLAN_DIFFS);
}

static void add_findings(Layout *layout, Severity severity, const char *title)
{
    const Diags *diags = layout->comment->diags;
    Buf text = {.arena = layout->arena};
    EACH(i, diags->list) {
        if (diags->list.items[i]->severity == severity)
            diag_render(&text, diags->list.items[i], false);
    }
    add_block(layout, RANK_FINDINGS, title, buf_text(&text), false);
}

typedef struct {
    PlanParts parts;
    const char *mode; /* what follows its titles */
} PlanText;

static size_t find_texts(const Layout *layout, PlanText plans[2])
{
    const PlanComment *comment = layout->comment;
    const Plan *first = comment->first, *second = comment->second;
    if (!first)
        return 0;
    plans[0] = (PlanText){plan_parts(layout->arena, first, comment->verbose,
                                     second ? (Renames){0} : first->project->renames),
                          second ? " (virtual)" : ""};
    if (second)
        plans[1] = (PlanText){
            plan_parts(layout->arena, second, comment->verbose, second->project->renames),
            " (direct)"};
    return second ? 2 : 1;
}

static bool is_summary(const PlanPart *part)
{
    return part->kind == PLAN_OPENING || part->kind == PLAN_TOTALS;
}

static void add_summary(Layout *layout, const PlanText *plans, size_t count)
{
    Buf text = {.arena = layout->arena};
    for (const PlanText *plan = plans; plan < plans + count; plan++) {
        EACH(i, plan->parts) {
            if (is_summary(&plan->parts.items[i]))
                buf_add(&text, plan->parts.items[i].text);
        }
    }
    add_block(layout, RANK_SUMMARY, NULL, buf_text(&text), false);
}

static void add_sections(Layout *layout, const PlanText *plans, size_t count, bool of_warnings)
{
    for (const PlanText *plan = plans; plan < plans + count; plan++) {
        EACH(i, plan->parts) {
            const PlanPart *part = &plan->parts.items[i];
            if (!is_summary(part) && (part->kind == PLAN_WARNINGS) == of_warnings)
                add_section(layout, part, plan->mode);
        }
    }
}

/* What a reviewer must not miss comes first: errors, warnings and what is dropped for good. */
static void add_blocks(Layout *layout)
{
    const Removal *prune = layout->comment->prune;
    PlanText plans[2];
    size_t count = find_texts(layout, plans);
    add_summary(layout, plans, count);
    add_findings(layout, SEVERITY_ERROR, "Errors");
    add_sections(layout, plans, count, true);
    add_findings(layout, SEVERITY_WARNING, "Warnings about the project");
    if (prune && (removal_has_work(prune) || prune->held.count > 0))
        add_block(layout, RANK_FINDINGS, "Prune", prune_text(prune), false);
    add_sections(layout, plans, count, false);
}

/* Deals out a line at a time to each block of the rank, so that a long one crowds out no other.
 * Returns the room that is left. */
static size_t deal_room(Layout *layout, Rank rank, size_t room)
{
    for (bool has_dealt = true; has_dealt;) {
        has_dealt = false;
        EACH(i, layout->blocks) {
            Block *block = &layout->blocks.items[i];
            if (block->rank != rank || block->shown == block->lines.count)
                continue;
            size_t cost = strlen(block->lines.items[block->shown]) + 1;
            if (cost > room)
                continue;
            room -= cost;
            block->shown++;
            has_dealt = true;
        }
    }
    return room;
}

static void put_block(Buf *out, const Block *block)
{
    if (block->title)
        buf_printf(out, "\n#### %s\n", block->title);
    if (block->shown > 0) {
        buf_printf(out, "\n```%s\n", block->language);
        for (size_t i = 0; i < block->shown; i++)
            buf_printf(out, "%s\n", block->lines.items[i]);
        buf_add(out, "```\n");
    }
    if (block->shown < block->lines.count)
        buf_printf(out, "\n*Left out: %s of %s.*\n",
                   text_grouped(out->arena, block->lines.count - block->shown),
                   text_counted(out->arena, block->lines.count, "line"));
}

static const char *verdict(const PlanComment *comment)
{
    if (comment->diags->errors > 0)
        return "failed";
    return comment->has_work ? "a build would make changes" : "no changes";
}

const char *plan_markdown(Arena *arena, const PlanComment *comment)
{
    Layout layout = {arena, .comment = comment};
    add_blocks(&layout);
    size_t room = ROOM;
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        room = deal_room(&layout, rank, room);

    bool is_cut = layout.has_clipped;
    EACH(i, layout.blocks)
        is_cut |= layout.blocks.items[i].shown < layout.blocks.items[i].lines.count;
    Buf out = {.arena = arena};
    buf_printf(&out, "### stb plan: %s\n", verdict(comment));
    if (is_cut)
        buf_add(&out, "\n**This is cut short to fit a comment.** Without `--format markdown`, "
                      "`stb plan` prints all of it.\n");
    EACH(i, layout.blocks)
        put_block(&out, &layout.blocks.items[i]);
    return buf_text(&out);
}
