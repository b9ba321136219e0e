#include "support/lua_host.h"

#include <lapse/gpu_sample.h>
#include <lualib.h>

static int64_t ns_at(lua_State *L, int index) {
    return (int64_t)(luaL_checknumber(L, index) * 1e6 + 0.5);
}

static int pass_time(lua_State *L) {
    pass(ns_at(L, 1));
    return 0;
}

static int depth(lua_State *L) {
    lua_pushinteger(L, lapse_depth());
    return 1;
}

static int mark_frame(lua_State *L) {
    (void)L;
    lapse_frame();
    return 0;
}

// An error skips the end. Returns whether the scope was still open after the call.
static int run_inside(lua_State *L, lapse_scope scope) {
    lua_call(L, 0, 0);
    lua_pushboolean(L, lapse_is_open(scope));
    lapse_end(scope);
    return 1;
}

static int scope(lua_State *L) {
    return run_inside(L, lapse_begin_named(luaL_checkstring(L, 1)));
}

static int widget(lua_State *L) {
    return run_inside(L, lapse_begin_widget(luaL_checkstring(L, 1), luaL_checkstring(L, 2),
                                            (uint32_t)luaL_checkinteger(L, 3)));
}

static int plain_pcall(lua_State *L) {
    lua_pushboolean(L, lua_pcall(L, 0, 0, 0) == 0);
    return 1;
}

static int call(lua_State *L) {
    lua_pushboolean(L, lapse_lua_call(L, lua_tostring(L, 1), lua_tostring(L, 2), 0, 1, 0) == 0);
    lua_insert(L, -2);
    return 2;
}

static int resume(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, 1);
    const bool is_seen = lua_toboolean(L, 2) && lapse_lua_before_resume(L, coroutine);
#if LUA_VERSION_NUM == 501
    lua_resume(coroutine, 0);
#else
    lua_resume(coroutine, L, 0, &(int){0});
#endif
    if (is_seen) lapse_lua_after_resume(L, coroutine);
    return 0;
}

static int gpu(lua_State *L) {
    const char *name = lua_tostring(L, 3);
    const int64_t submitted = lapse_now() - ns_at(L, 1);
    lapse_gpu_add_sample(&(lapse_gpu_sample){submitted, lapse_now(), ns_at(L, 2), .frame_id = 1,
                                             .session = 1, .name = name, .identity = name != NULL,
                                             .logical_count = 1});
    return 0;
}

static void *swap_buffers(void *unused) {
    LAPSE_GUARD(lapse_begin_phase("swap"));
    pass(MS);
    return unused;
}

static int render_thread(lua_State *L) {
    (void)L;
    on_thread(swap_buffers, NULL);
    return 0;
}

static void fill_group(lapse_group_writer *out, void *unused) {
    (void)unused;
    lapse_group_put(out, "queued", 3);
    lapse_group_open(out, "defer");
    lapse_group_put(out, "busy", 0.5);
    lapse_group_close(out);
    lapse_group_put(out, "poolSize", 0);
}

static int group(lua_State *L) {
    lapse_group_register(luaL_checkstring(L, 1), lua_toboolean(L, 2) ? fill_group : NULL, NULL);
    return 0;
}

lua_State *open_host(void) {
    static const luaL_Reg functions[] = {{"pass", pass_time},   {"depth", depth},
                                         {"frame", mark_frame}, {"scope", scope},
                                         {"widget", widget},    {"pcall", plain_pcall},
                                         {"call", call},        {"resume", resume},
                                         {"gpu", gpu},          {"render_thread", render_thread},
                                         {"group", group}};
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_newtable(L);
    for (size_t i = 0; i < COUNT(functions); i++) {
        lua_pushcfunction(L, functions[i].func);
        lua_setfield(L, -2, functions[i].name);
    }
    lua_setglobal(L, "host");
    assert_int_equal(luaL_dostring(L, "package.path = [[" SCRIPTS "?.lua]]; package.cpath = ''"),
                     0);
    return L;
}

lua_State *run_script(const char *name) {
    use_fake_clock();
    lua_State *L = open_host();
    if (luaL_dostring(L, "host.plain = {wrap = coroutine.wrap, resume = coroutine.resume}; return "
                         "debug.traceback"))
        fail();
    lua_pop(L, luaopen_lapse(L));
    const char *path = lua_pushfstring(L, SCRIPTS "%s.lua", name);
    if (luaL_loadfile(L, path) != 0 || lua_pcall(L, 0, 1, 1) != 0)
        fail_msg("%s", lua_tostring(L, -1));
    assert_int_equal(lapse_depth(), 0);
    return L;
}

json report_on_script(const char *name) {
    lua_close(run_script(name));
    return save_and_report();
}
