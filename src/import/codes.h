/* codes.h: the diagnostics of this folder; docs/diagnostics.md lists them. */
#pragma once
