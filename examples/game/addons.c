// Embedding Lua: each add-on is a script that gets the game's table, and returns its callbacks.

#include "game.h"

#include <lapse/lua.h>
#include <lauxlib.h>
#include <lualib.h>
#include <string.h>

enum { ADDONS_COUNT = 3, GAME_TABLE = 1 }; // their own tables follow that one on the stack

static lua_State *lua;
static struct {
    const char *name;
    bool is_running;
} addons[ADDONS_COUNT] = {{"tags", true}, {"minimap", true}, {"profile", true}};

static void disable(const char *name, const char *why) {
    fprintf(stderr, "game: the add-on %s is now disabled: %s\n", name, why);
    for (int i = 0; i < ADDONS_COUNT; i++)
        addons[i].is_running &= strcmp(addons[i].name, name) != 0;
}

static void disable_slow_addon(lua_State *L, const char *name, void *unused) {
    (void)L, (void)unused;
    disable(name, "it keeps going over its time");
}

static int draw_label(lua_State *L) {
    labels_draw(luaL_checkstring(L, 1), luaL_checknumber(L, 2));
    return 0;
}

bool addons_load(void) {
    if (!(lua = luaL_newstate())) return false;
    luaL_openlibs(lua);
    lapse_lua_watchdog_of(lua)->alarm = disable_slow_addon;

    lua_newtable(lua);
    lapse_lua_push_profiling(lua, true);
    lua_setfield(lua, GAME_TABLE, "profiling");
    lua_pushcfunction(lua, draw_label);
    lua_setfield(lua, GAME_TABLE, "label");

    for (int i = 0; i < ADDONS_COUNT; i++) {
        char path[4096];
        snprintf(path, sizeof path, ADDONS "%s.lua", addons[i].name);
        int status = luaL_loadfile(lua, path);
        if (status == LUA_OK) {
            lua_pushvalue(lua, GAME_TABLE);
            status = lapse_lua_call(lua, addons[i].name, "events", 1, 1, 0);
        }
        if (status != LUA_OK) disable(addons[i].name, lua_tostring(lua, -1));
    }
    return true;
}

void addons_call(const char *name, const char *category) {
    for (int i = 0; i < ADDONS_COUNT; i++) {
        if (addons[i].is_running && lua_getfield(lua, GAME_TABLE + 1 + i, name) == LUA_TFUNCTION &&
            lapse_lua_call(lua, addons[i].name, category, 0, 0, 0) != LUA_OK) {
            disable(addons[i].name, lua_tostring(lua, -1));
        }
        lua_settop(lua, GAME_TABLE + ADDONS_COUNT);
    }
}

void addons_unload(void) {
    if (lua) lua_close(lua);
}

void addons_count(lapse_group_writer *out, void *unused) {
    (void)unused;
    int running = 0;
    for (int i = 0; i < ADDONS_COUNT; i++) running += addons[i].is_running;
    lapse_group_put(out, "live", 1);
    lapse_group_put(out, "addonsLive", running);
}
