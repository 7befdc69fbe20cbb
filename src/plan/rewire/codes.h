/* codes.h: the diagnostics of this folder; docs/diagnostics.md lists them. */
#pragma once

#define CODE_CANNOT_REWIRE "STB-REALIZATION-255"
#define CODE_CANNOT_ADOPT "STB-REALIZATION-256"
#define CODE_ADOPTION_CHANGES "STB-REALIZATION-257"
#define CODE_CANNOT_RENAME "STB-REALIZATION-258"
#define CODE_LOOKS_RENAMED "STB-REALIZATION-259"
