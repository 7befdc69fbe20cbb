/* annotations.h: findings as the workflow commands with which GitHub Actions marks lines. */
#pragma once

#include "base/diag.h"

/* Each appends one line. `folder` leads from the repository's root to the project's, and may be "".
 */
void annotation_put_finding(Buf *out, const char *folder, const Diag *diag);
void annotation_put_notice(Buf *out, const char *folder, Span span, const char *message);
