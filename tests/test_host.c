// Living in someone else's process.

#include "support/support.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct plugin {
    void (*work)(void);
    void (*end)(lapse_scope);
    lapse_result (*save)(const char *);
} plugin;

static plugin load(const char *path) {
    void *module = dlopen(path, RTLD_NOW);
    assert_non_null(module);
    assert_null(dlsym(module, "lapse_save")); // its copy is its own
    void *const symbols[] = {dlsym(module, "plugin_work"), dlsym(module, "plugin_end"),
                             dlsym(module, "plugin_save")};
    plugin loaded;
    memcpy(&loaded, symbols, sizeof loaded);
    return loaded;
}

TEST(a_static_host_and_two_plugins_share_one_recorder) {
    const plugin first = load(PLUGIN_A), second = load(PLUGIN_B);
    first.work(); // before the host's own copy has recorded anything
    LAPSE_BEGIN(host, "host");
    first.work();
    lapse_set_enabled(false);
    second.work();
    lapse_set_enabled(true);
    second.end(lapse_begin_named("ended by a plug-in"));
    second.work();
    LAPSE_END(host);

    assert_ok(second.save("run.lapse")); // this one was built without zstd
    json all = report("run.lapse", "--tree");
    assert_int_equal(length_at(all, "threads"), 1);
    assert_int_equal(length_at(all, "misuse"), 0);
    assert_number(all, "scopes.plug-in a.calls", 2);
    assert_number(all, "scopes.plug-in b.calls", 1);
    assert_number(all, "scopes.ended by a plug-in.calls", 1);
    assert_number(all, "tree.plug-in b.depth", 1);
}

TEST(the_recorder_outlives_every_copy_of_the_library) {
    assert_int_equal(
        run(BARE_HOST, "run.lapse", PLUGIN_A, PLUGIN_B, PLUGIN_A, PLUGIN_B, PLUGIN_A).status, 0);
    json all = report("run.lapse");
    assert_number(all, "scopes.plug-in a.calls", 3);
    assert_number(all, "scopes.plug-in b.calls", 2);
}

TEST(it_adds_no_thread_socket_handler_or_file) {
    const size_t threads = count_files("/proc/self/task"),
                 descriptors = count_files("/proc/self/fd");
    const char *handlers = strstr(read_file("/proc/self/status").bytes, "SigIgn:");
    { LAPSE_SCOPE("scope"); }
    LAPSE_MARK("mark");
    lapse_frame();
    assert_int_equal(count_files("/proc/self/task"), threads);
    assert_int_equal(count_files("/proc/self/fd"), descriptors + 1); // the arena
    assert_memory_equal(strstr(read_file("/proc/self/status").bytes, "SigIgn:"), handlers,
                        2 * sizeof "SigIgn:\t0000000000000000");
    assert_int_equal(count_files("."), 0);
}

static void named_work(void) {
    LAPSE_SCOPE("work");
    LAPSE_SCOPE_HOT("hot");
}

TEST(a_fork_child_has_an_arena_of_its_own) {
    lapse_label("map", "harbour");
    named_work();
    const lapse_key key = lapse_key_register("by key");
    LAPSE_BEGIN(forking, "forking");
    const pid_t child = fork();
    LAPSE_END(forking);
    named_work();
    if (child == 0) {
        lapse_end(lapse_begin_key(key));
        _exit(lapse_save("child.lapse") != LAPSE_OK);
    }
    int status = 1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);

    json own = save_and_report(), childs = report("child.lapse");
    assert_number(own, "scopes.work.calls", 2);
    assert_absent(own, "scopes.by key");
    assert_number(childs, "process.pid", child);
    assert_number(childs, "scopes.work.calls", 1);
    assert_number(childs, "scopes.hot.calls", 1);
    assert_number(childs, "scopes.by key.calls", 1);
    assert_text(childs, "process.labels.map", "harbour");
    assert_int_equal(length_at(childs, "misuse"), 0);
}

static void *late_work(void *unused) {
    spend("late", 0);
    return unused;
}

TEST(a_host_that_closes_the_arena_keeps_its_own_files) {
    const int next_free = dup(0);
    close(next_free);
    spend("early", 0);
    assert_int_equal(close(next_free), 0);
    assert_int_equal(open("the host's", O_RDWR | O_CREAT, 0600), next_free);
    on_thread(late_work, NULL);
    assert_int_equal(read_file("the host's").size, 0);
    assert_number(save_and_report(), "scopes.late.calls", 1);
}

TEST(a_limit_on_file_size_does_not_kill_the_host) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    write_file("run.lapse", "earlier", 7);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max});
    spend("work", 0);
    const lapse_result result = lapse_save("run.lapse");
    const int error = errno;
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(result, LAPSE_ERR_FILE);
    assert_int_equal(error, EFBIG);
    assert_string_equal(read_file("run.lapse").bytes, "earlier");
    assert_int_equal(count_files("."), 1);
    assert_number(save_and_report(), "scopes.work.calls", 1);
}

TEST(without_memory_scopes_are_counted_as_refused) {
    if (IS_SANITIZED) skip(); // their own memory cannot be limited
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    lapse_label("the arena", "exists");
    setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max});
    for (int i = 0; i < 100; i++) spend("the arena", 0);
    setrlimit(RLIMIT_AS, &limit);
    assert_number(save_and_report(), "lost.scopes", 100);
}

RUN_TESTS(CASE(a_static_host_and_two_plugins_share_one_recorder),
          CASE(the_recorder_outlives_every_copy_of_the_library),
          CASE(it_adds_no_thread_socket_handler_or_file),
          CASE(a_fork_child_has_an_arena_of_its_own),
          CASE(a_host_that_closes_the_arena_keeps_its_own_files),
          CASE(a_limit_on_file_size_does_not_kill_the_host),
          CASE(without_memory_scopes_are_counted_as_refused))
