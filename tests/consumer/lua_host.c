// A host that embeds Lua, built against the installed library.

#include <lapse/lua.h>
#include <lauxlib.h>
#include <lualib.h>

int main(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lapse_lua_push_profiling(L, true);
    lua_setglobal(L, "profiling");
    luaL_loadstring(L, "profiling:measure('work', print, profiling)");
    const int status = lapse_lua_call(L, "minimap", "timers", 0, 0, 0);
    lua_close(L);
    return status == 0 && lapse_key_find("work") != 0 ? 0 : 1;
}
