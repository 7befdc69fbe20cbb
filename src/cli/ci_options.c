#include "cli/ci_options.h"

#include "base/text.h"
#include "cli/codes.h"

const Option fail_on_warning_option[] = {
    {"--fail-on-warning", OPTION_SWITCH, FIELD(fail_on_warning),
     .help = "exit with 1 if there is a warning"},
    {0},
};

bool ci_check_warnings(Invocation *call, size_t others)
{
    size_t warnings = others;
    EACH(i, call->diags->list)
        warnings += call->diags->list.items[i]->severity == SEVERITY_WARNING;
    if (!call->options.fail_on_warning || warnings == 0)
        return true;
    if (call->diags->errors == 0)
        diag_hint(diag_error(call->diags, CODE_FAILS_ON_WARNING, NOWHERE,
                             "there %s %s, and --fail-on-warning allows none",
                             warnings == 1 ? "is" : "are",
                             text_counted(call->arena, warnings, "warning")),
                  "to accept a warning, list its code in 'allow' under [warnings] in the project "
                  "file");
    return false;
}

bool ci_check_format(Invocation *call, const char *other)
{
    const char *format = call->options.format;
    if (!format)
        return true;
    if (call->options.json) {
        diag_error(call->diags, NULL, NOWHERE, "--format and --json exclude each other");
        return false;
    }
    if (text_equal(format, "text") || text_equal(format, other))
        return true;
    Diag *diag = diag_error(call->diags, NULL, NOWHERE, "--format takes 'text' or '%s'", other);
    if (text_equal_any_case(format, "json"))
        diag_hint(diag, "did you mean --json?");
    return false;
}
