/* codes.h: findings made while compiled files are written. docs/diagnostics.md explains each. */
#pragma once

#define CODE_TARGET_DIR "STB-REALIZATION-005"
