/* python.h: the child process in which users' Python code runs, for macros and for sensors. */
#pragma once

#include "base/process.h"
#include "base/span.h"

#define PYTHON_CHOICE_HINT "STB_PYTHON names the interpreter to use"
#define PYTHON_INSTALL_HINT "install Python 3.9 or later, or name an interpreter in STB_PYTHON"

/* The interpreter: STB_PYTHON, or that of the virtual environment that holds stb, or python3. */
const char *python_program(void);

/* Runs the assets `modules`, which end in NULL, after stb_shim.py. Each can import those before it
 * by their files' names, and the last is the main program. `spec` needs no `argv`. False, with the
 * reason in errno, if the interpreter could not be started. */
bool python_start(Process *process, ProcessSpec spec, const char *const *modules);

/* What an exit status says of the interpreter: "ended with status 3". */
const char *python_ending(Arena *arena, int status);

/* Whether that status is the refusal of an interpreter that is too old. */
bool python_is_too_old(int status);

/* The text of a line, which counts from 1, without its indentation. Nowhere without a document. */
Span python_line_span(const Document *document, int64_t line);
