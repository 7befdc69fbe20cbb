/* The files in tests/ and audits/, cut into their blocks. */
#include "base/file.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/files.h"
#include "project/header.h"
#include "project/project.h"

#include <string.h>

static const char *const test_modes[] = {"model", "macro", NULL};

static const Key test_keys[] = {
    {"name", .kind = KEY_TEXT},
    {"mode", KEY_CHOICE, .choices = test_modes},
    {"sql_analysis", .kind = KEY_BOOL},
    {0},
};

const Key audit_keys[] = {
    {"name", .kind = KEY_TEXT},
    {"description", .kind = KEY_TEXT},
    {"severity", KEY_CHOICE, .choices = audit_severity_names},
    {"every", .kind = KEY_DURATION},
    {"warmup", KEY_DURATION, .allows_zero = true},
    {"scheduled", .kind = KEY_BOOL},
    {"sql_analysis", .kind = KEY_BOOL},
    {0},
};

typedef struct {
    const char *keyword, *subject;
    const Key *keys;
} BlockKind;

static bool starts_block(SqlLexer after, SqlToken token, const char *keyword)
{
    const char *text = token.span.document->text;
    uint32_t before = token.span.start;
    if (token.kind != TOKEN_WORD || token.span.end - before != strlen(keyword) ||
        !text_starts_with(text + before, keyword))
        return false;
    while (before > 0 && (text[before - 1] == ' ' || text[before - 1] == '\t'))
        before--;
    return (before == 0 || text[before - 1] == '\n') &&
           sql_token_is(sql_scan_significant(&after), "(");
}

/* `text` up to the next block, or all of it. */
static Span until_next_block(Span text, const char *keyword)
{
    SqlLexer lexer = sql_lexer(text);
    MacroCall call;
    SqlToken token;
    do {
        token = expand_scan(&lexer, &call);
    } while (token.kind != TOKEN_END && !starts_block(lexer, token, keyword));
    return (Span){text.document, text.start, token.span.start};
}

static CheckBlocks read_blocks(const Config *config, const Expander *expander,
                               const BlockKind *kind, const char *path)
{
    Diags *diags = expander->diags;
    Reader reader = {.diags = diags, .subject = kind->subject};
    CheckBlocks blocks = {0};
    const Document *document = files_read(diags, config->root, path);
    Header header = {.rest = document ? span_whole(document) : NOWHERE};
    while (document && header_parse(diags, header.rest, kind->keyword, &header)) {
        Span body = until_next_block(header.rest, kind->keyword);
        CheckBlock block = {.path = path, .header = keys_read(&reader, header.entries, kind->keys)};
        block.name = value_text(block.header, "name", path_stem(diags->arena, path));
        block.body = expand_text(expander, body, config->default_mode == MODE_VIRTUAL);
        PUSH(diags->arena, blocks, block);
        if (body.end == header.rest.end)
            break;
        header.rest.start = body.end;
    }
    return blocks;
}

static void add_blocks(Diags *diags, CheckBlocks *all, const CheckBlocks *blocks)
{
    EACH(i, *blocks) {
        const CheckBlock *block = &blocks->items[i];
        const Value *name = value_at(block->header, "name");
        if (blocks->count > 1 && !name)
            diag_error(diags, CODE_MISSING_KEY, block->header->span,
                       "this block needs a 'name', because its file has several");
        else if (!value_is(name, VALUE_INVALID))
            PUSH(diags->arena, *all, *block);
    }
}

static void add_template(Diags *diags, CheckBlocks *templates, const CheckBlocks *blocks,
                         const char *path)
{
    CheckBlock template = blocks->count ? blocks->items[0] : (CheckBlock){.path = path};
    template.name = path_stem(diags->arena, path);
    if (blocks->count > 1)
        diag_error(diags, CODE_LAYOUT, blocks->items[1].header->span,
                   "a file under audits/generic/ holds only one template");
    if (template.header && template.header->entries.count > 0) {
        Diag *diag = diag_error(diags, CODE_UNKNOWN_KEY, template.header->entries.items[0].key_span,
                                "the header of a generic audit is empty: AUDIT ();");
        diag_hint(diag, "set this where a model attaches the audit");
    }
    PUSH(diags->arena, *templates, template);
}

void project_load_blocks(Project *project, const Expander *expander)
{
    static const BlockKind tests = {"TEST", "a test's header", test_keys};
    static const BlockKind audits = {"AUDIT", "an audit's header", audit_keys};
    Diags *diags = expander->diags;
    const Config *config = project->config;

    Strings paths = files_below(diags, config->root, "tests");
    EACH(i, paths) {
        if (!files_match(diags, paths.items[i], ".sql"))
            continue;
        CheckBlocks blocks = read_blocks(config, expander, &tests, paths.items[i]);
        add_blocks(diags, &project->tests, &blocks);
    }
    paths = files_below(diags, config->root, "audits");
    EACH(i, paths) {
        if (!files_match(diags, paths.items[i], ".sql"))
            continue;
        CheckBlocks blocks = read_blocks(config, expander, &audits, paths.items[i]);
        if (text_starts_with(paths.items[i], "audits/generic/"))
            add_template(diags, &project->templates, &blocks, paths.items[i]);
        else
            add_blocks(diags, &project->audits, &blocks);
    }
}
