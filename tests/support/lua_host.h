// A host for the scripts in tests/lua, on the fake clock. They reach it through the global `host`.

#ifndef TEST_LUA_HOST_H
#define TEST_LUA_HOST_H

#include "support/support.h"

#include <lapse/lua.h>
#include <lapse/read.h>
#include <lauxlib.h>

/// With the standard libraries, but not yet the module.
lua_State *open_host(void);

/// Runs a script in a new state that has the module, and leaves its result on the stack.
lua_State *run_script(const char *name);

/// Runs a script, closes its state, and reports on the run.
json report_on_script(const char *name);

#endif
