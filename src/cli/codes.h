/* codes.h: findings that a command's options bring about. docs/diagnostics.md explains each. */
#pragma once

#define CODE_FAILS_ON_WARNING "STB-COMPILE-360"
