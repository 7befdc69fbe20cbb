/* codes.h: the diagnostics of this folder; docs/diagnostics.md lists them. */
#pragma once

#define CODE_NOTHING_TO_IMPORT "STB-DISCOVERY-110"
#define CODE_IMPORT_SERVER "STB-DISCOVERY-111"
#define CODE_IMPORT_FOLDER "STB-DISCOVERY-112"
