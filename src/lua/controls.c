// Frames, switches, counters, marks and saving: <lapse/lapse.h> as it is.

#include "lua/state.h"

#include <errno.h>

static int frame(lua_State *L) {
    lp_lua *lua = lp_lua_upvalue(L);
    const char *stream = lua_isnoneornil(L, 1) ? NULL : lp_lua_check_name(L, 1);
    lp_lua_drop_dead_measures(L, lua, 0);
    lp_lua_push_value(L, (double)(stream ? lapse_frame_named(stream) : lapse_frame()));
    lp_lua_heap_sample(lua);
    return 1;
}

static int set_switch(lua_State *L, void (*set)(bool on)) {
    luaL_checktype(L, 1, LUA_TBOOLEAN);
    set(lua_toboolean(L, 1));
    return 0;
}

// clang-format off
static int set_armed(lua_State *L) { return set_switch(L, lapse_set_armed); }
static int set_enabled(lua_State *L) { return set_switch(L, lapse_set_enabled); }
static int set_control_frames(lua_State *L) { return set_switch(L, lapse_set_control_frames); }
// clang-format on

static int is_armed(lua_State *L) {
    lua_pushboolean(L, lapse_is_armed());
    return 1;
}

static int is_enabled(lua_State *L) {
    lua_pushboolean(L, lapse_is_enabled());
    return 1;
}

static int set_history(lua_State *L) {
    const uint32_t frames = (uint32_t)lp_lua_check_count(L, 1, UINT32_MAX);
    luaL_argcheck(L, frames >= 1 && frames <= LAPSE_MAX_HISTORY, 1, "it must be from 1 to 65536");
    return lp_lua_check_result(L, lapse_set_history(frames));
}

static int thread_name(lua_State *L) {
    lapse_thread_name(lp_lua_check_name(L, 1));
    return 0;
}

static int label(lua_State *L) {
    lapse_label(lp_lua_check_name(L, 1), luaL_optstring(L, 2, NULL));
    return 0;
}

static int counter(lua_State *L) {
    lapse_counter_named(lp_lua_check_name(L, 1), lp_lua_check_number(L, 2));
    return 0;
}

static int mark(lua_State *L) {
    lapse_mark_named(lp_lua_check_name(L, 1));
    return 0;
}

static int tally(lua_State *L) {
    const char *name = lp_lua_check_name(L, 1);
    lapse_tally(lapse_key_register(name),
                lua_isnoneornil(L, 2) ? 1 : (int64_t)lp_lua_check_count(L, 2, INT64_MAX));
    return 0;
}

// Like io.open, it gives nil and a message on failure.
static int save(lua_State *L) {
    const char *path = lp_lua_check_name(L, 1);
    lp_lua_check(L, strlen(path) == lua_rawlen(L, 1), "the path holds a zero byte");
    const lapse_result result = lapse_save(path);
    const char *why = result == LAPSE_ERR_FILE ? strerror(errno) : lapse_result_text(result);
    if (result == LAPSE_OK) {
        lua_pushboolean(L, true);
        return 1;
    }
    lua_pushnil(L);
    lua_pushfstring(L, "%s: %s", path, why);
    return 2;
}

void lp_lua_open_controls(lua_State *L, lp_lua *lua, lp_lua_tables to) {
    static const luaL_Reg controls[] = {{"frame", frame},
                                        {"set_armed", set_armed},
                                        {"is_armed", is_armed},
                                        {"set_enabled", set_enabled},
                                        {"is_enabled", is_enabled},
                                        {"set_history", set_history},
                                        {"set_control_frames", set_control_frames},
                                        {"thread_name", thread_name},
                                        {"label", label},
                                        {0}};
    static const luaL_Reg both[] = {
        {"counter", counter}, {"mark", mark}, {"tally", tally}, {"save", save}, {0}};
    lp_lua_add_functions(L, to.module, lua, controls);
    lp_lua_add_functions(L, to.module, lua, both);
    lp_lua_add_verbs(L, to.writes, lua, both);
}
