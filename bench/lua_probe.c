// Runs one case of lua_cases.lua, and prints its figure and the floor. It is built for each Lua.

#include "measure.h"

#include <lapse/lua.h>
#include <lauxlib.h>
#include <lualib.h>

static int now(lua_State *L) {
    lua_pushnumber(L, now_ns());
    return 1;
}

static int floor_ns(lua_State *L) {
    lua_pushnumber(L, time_floor());
    return 1;
}

static int empty(lua_State *L) {
    (void)L;
    return 0;
}

static int call(lua_State *L) {
    return lapse_lua_call(L, "add-on", "events", 0, 0, 0) == 0 ? 0 : lua_error(L);
}

static int plain_call(lua_State *L) {
    return lua_pcall(L, 0, 0, 0) == 0 ? 0 : lua_error(L);
}

int main(int argc, char **argv) {
    static const luaL_Reg functions[] = {
        {"now", now},   {"floor", floor_ns},        {"empty", empty},
        {"call", call}, {"plain_call", plain_call}, {"open", luaopen_lapse}};
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_newuserdata(L, 0);
    lua_newtable(L);
    lua_newtable(L);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        lua_pushcfunction(L, functions[i].func);
        lua_setfield(L, -2, functions[i].name);
    }
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
    lua_setglobal(L, "bench");

    const int loaded = luaL_loadfile(L, CASES);
    lua_pushstring(L, argv[argc - 1]);
    const bool has_failed = loaded != 0 || lua_pcall(L, 1, 0, 0) != 0;
    if (has_failed) fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return has_failed;
}
