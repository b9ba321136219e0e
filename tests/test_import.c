// Chrome Trace Event JSON and PresentMon CSV.

#include "support/scene.h"

#include <zlib.h>

// With ' for ", which would drown them.
static const char *written(const char *text) {
    char *copy = memcpy(keep(lapse_alloc(strlen(text) + 1)), text, strlen(text) + 1);
    for (char *at = copy; (at = strchr(at, '\''));) *at = '"';
    write_file("in", copy, strlen(copy));
    return "in";
}

#define imported(text) report("--tree", written(text))

static const char *refusal(const char *text) {
    const outcome result = lapse("report", written(text));
    assert_int_equal(result.status, 2);
    return result.err;
}

// ---- JSON ----

TEST(slices_nest_in_whatever_order_they_come) {
    json run = imported(
        "{'other': [{'ph': 1}], 'traceEvents': ["
        "{'ph':'E','ts':5000,'tid':1}, "
        "{'ph':'X','name':'child','ts':1000,'dur':2000,'tid':1,'args':{'x':{'ts':9}}},"
        "{'ph':'B','name':'parent','ts':1000,'tid':1},"
        "{'ph':'E','name':'blink','ts':6000,'tid':1}, {'ph':'B','name':'blink','ts':6000,'tid':1},"
        "{'ph':'E','name':'stray','ts':7000,'tid':1},"
        "{'ph':'B','name':'unended','ts':'8000','tid':1}, "
        "{'ph':'i','name':'mark','ts':9e3,'tid':1},"
        "{'ph':'M','name':'thread_name','tid':1,'args':{'name':'main'}}, {'ph':'O','ts':1}]}");
    assert_number(run, "scopes.parent.total_ms", 4);
    assert_number(run, "scopes.parent.self_ms", 2);
    assert_number(run, "tree.child.depth", 1);
    assert_number(run, "scopes.blink.calls", 1);
    assert_number(run, "scopes.unended.total_ms", 1);
    assert_text(run, "threads.main.open.0", "unended");
    assert_text(run, "misuse.stray.kind", "extra_end");
    assert_number(run, "marks.mark.count", 1);
    assert_has(text_at(run, "imported_from"), "without 1 event");
    assert_absent(run, "process.started_unix_ms");
}

TEST(slices_that_overlap_are_both_kept_and_nanoseconds_are_exact) {
    json run = imported(
        "[{'ph':'X','name':'a','ts':1712345678901234.001,'dur':10.002,'pid':'GPU','tid':'s 7'},"
        "{'ph':'X','name':'b','ts':1712345678901239,'dur':10,'pid':'GPU','tid':'s 7'},"
        "{'ph':'X','name':'c','ts':1712345678901234.002,'tdur':0.003,'pid':'GPU','tid':'s 7'},");
    assert_number(run, "scopes.a.self_ms", 0.009999);
    assert_number(run, "scopes.b.total_ms", 0.01);
    assert_number(run, "threads.s 7 (overlap 1).scopes", 1);
    assert_false(YAJL_IS_TRUE(find(run, "cut"))); // the format lets a bare array stay open
}

TEST(counters_spans_and_passes_come_along) {
    json run =
        imported("[{'ph':'C','name':'heap','ts':0,'args':{'used':3,'free':'5'}}, "
                 "{'ph':'C','name':'n','id':7,'ts':0,'args':{'value':1}},"
                 "{'ph':'b','name':'get','cat':'net','id':'0x1','ts':0,'tid':1}, "
                 "{'ph':'e','name':'get','cat':'net','id':'0x1','ts':3000,'tid':2},"
                 "{'ph':'S','name':'old','id':1,'ts':0}, {'ph':'F','name':'old','id':1,'ts':1000}, "
                 "{'ph':'S','name':'never','id':1,'ts':0},"
                 "{'ph':'C','name':'GPU/Pass/Sky "
                 "[4:0:Compute]/DurationNanoseconds','ts':0,'args':{'value':1500000}}]");
    assert_number(run, "counters.0.max", 3);
    assert_text(run, "counters.1.name", "heap.free");
    assert_number(run, "counters.n[7].count", 1);
    assert_number(run, "spans.get.total_ms", 3);
    assert_number(run, "spans.old.total_ms", 1);
    assert_text(run, "misuse.never.kind", "missing_end");
    assert_number(run, "gpu.Sky.total_ms", 1.5);
}

TEST(a_gzipped_trace_has_its_hitch_explained_and_survives_a_cut) {
    gzFile file = gzopen("trace", "wb");
    gzputs(file, "{\"traceEvents\": [\n");
    for (int frame = 0, time = 0; frame <= 20000; time += frame++ == 150 ? 60000 : 10000) {
        gzprintf(file, "{\"ph\":\"X\",\"name\":\"Tick\",\"ts\":%d,\"dur\":%d},\n", time,
                 frame == 150 ? 55000 : 5000);
        if (frame == 150)
            gzprintf(file,
                     "{\"ph\":\"X\",\"name\":\"Load\",\"ts\":%d,\"dur\":50000,\"args\":{\"path\":"
                     "\"a.pak\"}},\n",
                     time);
    }
    gzputs(file, "{}]}");
    gzclose(file);
    json run = report("--frame-scope", "Tick", "trace");
    assert_number(run, "frames.count", 20000);
    assert_number(run, "hitches.0.causes.Load.excess_ms", 50);
    assert_text(run, "hitches.0.causes.Load.text", "a.pak");

    const file_bytes whole = read_file("trace");
    write_file("trace", whole.bytes, whole.size / 2);
    json cut = report("trace");
    assert_flag(cut, "cut");
    assert_true(number_at(cut, "scopes.Tick.calls") > 5000);
}

TEST(a_broken_or_foreign_file_is_named_for_what_it_is) {
    assert_has(refusal("[{'ph':'i','ts':1}\n\n{'ph':'i','ts':2}]"),
               "line 3, offset 21: parse error");
    assert_has(refusal("[\n{'ph':'X','ts':'soon','dur':1}]"),
               "line 2, offset 32: \"ts\" is \"soon\"");
    assert_has(refusal("[{'ph':'X','ts':1,'dur':-5}]"), "\"dur\" is negative");
    assert_has(refusal("[{'ph':'X','ts':1e30,'dur':5}]"), "over 70 years");
    assert_has(refusal("[{'ph':'i','ts':1},]\n[{'ph':'i','ts':2}]"), "more events after the end");
    assert_has(refusal("[1, 2]"), "an event must be an object");
    assert_has(refusal("{'frames': {}}"), "no array \"traceEvents\"");
    assert_has(refusal("[]"), "no slices, marks or counters");
    assert_has(refusal("tlZ\4\1\2\3\4\5"), "this is a Tracy capture");
    record_scene("run", (scene){.frames = 3});
    assert_int_equal(lapse("export", "run", "-o", "run.pftrace").status, 0);
    assert_has(lapse("report", "run.pftrace").err, "this is a Perfetto trace");
}

TEST(an_export_comes_back_as_it_was) {
    record_scene("exact", (scene){200, 2 * MS, 3, .draw = MS, .shadows = MS, .hitch_every = 70,
                                  .flood_every = 90, .loading_frame = 5, .capacity = 64,
                                  .noise_percent = 30, .map = "harbour"});
    assert_int_equal(lapse("record", "-o", "game", "--", GAME, "30").status, 0);
    for (const char **path = WORDS("exact", "game", FIXTURES "/v1.lapse", FIXTURES "/v1-gpu.lapse");
         *path; path++) {
        assert_int_equal(lapse("export", *path, "-o", "out.json").status, 0);
        json before = report("--tree", *path), after = report("--tree", "out.json");
        for (const char **key = WORDS("frames", "scopes", "tree", "hitches", "counters", "marks",
                                      "spans", "gpu", "lost", "process.labels");
             *key; key++)
            assert_same_json(find(before, *key), find(after, *key), "file line open start_ms");
    }
}

TEST(random_traces_keep_every_slice_and_its_length) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        seed_random(seed << 32);
        FILE *file = fopen("in", "w");
        double total = 0;
        fputc('[', file);
        for (int i = 0; i < 300; i++) {
            const uint32_t length = 10 * random_below(seed % 2 ? 10 : 100);
            total += length;
            fprintf(file, "{\"ph\":\"X\",\"name\":\"%d\",\"tid\":%u,\"ts\":%u,\"dur\":%u},", i,
                    random_below(3), 10 * random_below(200), length);
        }
        fclose(file);
        json run = report("in");
        size_t count = 0;
        for (const char **list = WORDS("scopes", "spans"); *list; list++) {
            for (size_t i = 0; i < length_at(run, *list); i++, count++)
                total -= 1000 * number_at(find(run, *list)->u.array.values[i], "total_ms");
        }
        assert_int_equal(count, 300);
        assert_near(total, 0, 1e-6);
    }
}

// ---- CSV ----

TEST(every_layout_and_way_of_saving_gives_the_same_frames) {
    const char *const files[] = {
        "Application,ProcessID,SwapChainAddress,MsBetweenPresents,MsGPUBusy\ngame.exe,7,0xA,10.5,"
        "4\ngame.exe,7,0xA,1200,NA\n",
        "\xef\xbb\xbf"
        "application,processid,swapchainaddress,msBetweenPresents,msGPUActive\r\ngame.exe,7,0xA,10."
        "5,4\r\ngame.exe,7,0xA,1200\r\n",
        "Application,ProcessID,SwapChainAddress,CPUStartTime,FrameTime,GPUBusy\ngame.exe,7,0xA,0,"
        "10.5,4\ngame.exe,7,0xA,1,1.2e3,\n",
        "//GameName=Harbour\n//"
        "CreationDate=today\nApplication,ProcessID,MsBetweenPresents,GPUBusy\n'game.exe',7,'10.5',"
        "4\ngame.exe,7,'1,200.0',NA\n",
        "My benchmark;;;\n;;;\nApplication;ProcessID;Ms Between "
        "Presents;GPUBusy\ngame.exe;7;10,5;4\n;;;\ngame.exe;7;1.200,00;NA\nTotal;;1210,5;\n",
        "GPUBusy\tFRAMETIME\tApplication\n4\t 10.5 "
        "\tgame.exe\nGPUBusy\tFRAMETIME\tApplication\n\t1200\tgame.exe\n"};
    for (size_t i = 0; i < COUNT(files); i++) {
        json run = imported(files[i]);
        assert_text(run, "process.name", "game.exe");
        assert_number(run, "frames.count", 2);
        assert_number(run, "frames.ms.min", 10.5);
        assert_number(run, "frames.ms.max", 1200);
        assert_number(run, "frames.gpu_ms.avg", 4);
        assert_absent(run, "frames.gpu_ms.latency");
    }
    assert_text(imported(files[3]), "process.labels.GameName", "Harbour");
}

TEST(swap_chains_are_never_mixed) {
    written("Application,ProcessID,SwapChainAddress,MsBetweenPresents\n"
            "dwm.exe,1,0xA,16\ngame.exe,2,0xB,5\ngame.exe,2,0xC,50\ndwm.exe,1,0xA,NA\ndwm.exe,1,"
            "0xA,16\ngame.exe,2,0xB,5\ndwm.exe,1,0xA,16\n");
    json busiest = report("in");
    assert_number(busiest, "frames.count", 3);
    assert_number(busiest, "frames.ms.avg", 16);
    assert_number(busiest, "lost.refused.rows", 1);
    assert_has(lapse("report", "in").out, "one of 3 swap chains");
    assert_number(report("--process", "GAME", "in"), "frames.ms.max", 5);
    assert_has(lapse("check", "in", "--fps", "60").err, "has 3 swap chains. This takes dwm.exe");
}

TEST(a_bad_table_gets_its_line) {
    assert_has(refusal("FrameTime\r\n1\r\n\r\nfast\r\n"), "line 4: FrameTime is \"fast\"");
    assert_has(refusal("FrameTime\n-1\n"), "line 2: FrameTime is \"-1\"");
    assert_has(refusal("Application,FrameTime\ngame,16,7\n"),
               "line 2 has 3 fields and the header 2");
    assert_has(refusal("FrameTime\n1\n'2\n"), "line 3: a quote is not closed");
    json cut = imported("FrameTime,GPUBusy\n30,1\n3");
    assert_flag(cut, "cut");
    assert_number(cut, "frames.ms.min", 30);
    assert_has(refusal("FrameTime\nNA\n"), "no row has a value for FrameTime");
}

RUN_TESTS(CASE(slices_nest_in_whatever_order_they_come),
          CASE(slices_that_overlap_are_both_kept_and_nanoseconds_are_exact),
          CASE(counters_spans_and_passes_come_along),
          CASE(a_gzipped_trace_has_its_hitch_explained_and_survives_a_cut),
          CASE(a_broken_or_foreign_file_is_named_for_what_it_is),
          CASE(an_export_comes_back_as_it_was), CASE(random_traces_keep_every_slice_and_its_length),
          CASE(every_layout_and_way_of_saving_gives_the_same_frames),
          CASE(swap_chains_are_never_mixed), CASE(a_bad_table_gets_its_line))
