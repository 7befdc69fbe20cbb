/* codes.h: the diagnostics of this folder; docs/diagnostics.md lists them. */
#pragma once

#define CODE_CANNOT_CONVERT "STB-REALIZATION-235"
#define CODE_IN_THE_WAY_OF_CONVERSION "STB-REALIZATION-236"
#define CODE_CONVERSION_AFFECTS_VIEW "STB-REALIZATION-237"
#define CODE_READERS_MUST_ADAPT "STB-REALIZATION-238"
