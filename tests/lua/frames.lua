local check, lapse = require("check"), require("lapse")
local profiling = lapse.profiling()
local draw, wait, shadow = lapse.phase("draw"), lapse.wait("wait"), lapse.pass("shadow")
local ai = profiling:scope("ai")
check.same(ai:name(), "ai")

local function spend(ms) return function() host.pass(ms) end end

local function recurse(levels)
  assert(ai:begin() == ai)
  host.pass(0.25)
  if levels > 1 then recurse(levels - 1) end
  assert(ai:finish() == ai)
end

local function play(frame)
  recurse(2)
  ai:finish() -- unmatched, and so ignored
  host.call("map", "events", function()
    profiling:measure("ai", spend(frame))
    host.call("chat", "keys", spend(0.5))
  end)
  draw:begin()
  shadow:begin()
  host.pass(1)
  shadow:finish()
  lapse.tally("drawCalls", 7)
  profiling:tally("sprites")
  draw:finish()
  host.widget("Window", "draw", 1, function()
    host.pass(0.5)
    host.widget("Button", "draw", 0, spend(0.125))
    host.call("map", "widgets", function() host.widget("Button", "draw", 9, spend(0.375)) end)
  end)
  host.widget("Window", "tick", 1, spend(1))
  host.render_thread()
  wait:begin()
  host.pass(5)
  wait:finish()
end

lapse.thread_name("main")
lapse.set_armed(true)
host.pass(2000)
for frame = 1, 3 do
  check.same(lapse.frame(), frame)
  play(frame)
end
host.gpu(20, 4, "shadow") -- submitted in frame 2
host.gpu(20, 0)
lapse.frame()

local phases = { draw = 1, wait = 5 }
check.same(profiling:frame(), {
  frameno = 3, t = 2.023, fps = 83, ms = 13, msAvg = 12, msMin = 11, msMax = 13, msP95 = 13, idle = 15 / 36,
  latency = 20, gpuMs = 0, gpuFrameno = 2, phases = phases, render = { swap = 1 }, ui = 2, addons = 4.375,
})
local history = profiling:history()
check.same(history[2], { frameno = 2, t = 2.011, ms = 12, addons = 3.375, phases = phases, gpuMs = 0 })
check.same(profiling:history(2), { history[2], history[3] })
check.same(profiling:history(math.huge), history)
check.same(profiling:history(0), {})
assert(#history == 3 and history[3].gpuMs == nil)

local function categories(some)
  for name in ("events timers draw hooks widgets"):gmatch("%a+") do some[name] = some[name] or 0 end
  return some
end
check.same(profiling:addons(), {
  { id = "map", ms = 3.375, msAvg = 2.375, msPeak = 3.375, share = 3.375 / 13,
    calls = categories({ events = 1, widgets = 1 }), cost = categories({ events = 3, widgets = 0.375 }),
    scopes = { ai = { ms = 3, msAvg = 2, msPeak = 3, calls = 1 },
               Button = { ms = 0.375, msAvg = 0.375, msPeak = 0.375, calls = 1 } } },
  { id = "chat", ms = 0.5, msAvg = 0.5, msPeak = 0.5, share = 0.5 / 13,
    calls = categories({ keys = 1 }), cost = categories({ keys = 0.5 }), scopes = {} },
  { id = "console", ms = 0.5, msAvg = 0.5, msPeak = 0.5, share = 0.5 / 13, calls = categories({}),
    cost = categories({}), scopes = { ai = { ms = 0.5, msAvg = 0.5, msPeak = 0.5, calls = 1 } } },
  total = { ms = 4.375, share = 4.375 / 13 },
})
check.same(profiling:widgets(), {
  byType = {
    { type = "Window", count = 1, tickMs = 1, drawMs = 1, tickSelfMs = 1, drawSelfMs = 0.5, selfMs = 1.5 },
    { type = "Button", count = 2, tickMs = 0, drawMs = 0.5, tickSelfMs = 0, drawSelfMs = 0.5, selfMs = 0.5 },
  },
  top = {
    { type = "Window", id = 1, selfMs = 1.5, tickMs = 1, drawMs = 1 },
    { type = "Button", id = 9, owner = "map", selfMs = 0.375, tickMs = 0, drawMs = 0.375 },
  },
  total = { tickMs = 1, drawMs = 1, ms = 2, count = 3 },
})
check.same(profiling:passes(), { { name = "shadow", cpuMs = 1, gpuMs = 4 }, frameno = 2, ms = 12, gpuMs = 0 })
check.same(profiling:gl(), { drawCalls = 7, frameno = 3 })
check.same(profiling:tallies(), { drawCalls = 7, sprites = 1 })

local overhead, sum, hits = profiling:overhead(), 0, {}
for _, tier in ipairs(overhead.tiers) do sum, hits[tier.name] = sum + tier.ms, tier.hits end
check.same({ sum, overhead.aggregatorMs + overhead.probeMs }, { overhead.totalMs, overhead.totalMs })
check.same({ hits.addons, hits.widgets, hits.passes, hits.gl, hits.frame }, { 3, 4, 1, 2 })
check.same({ overhead.frameMs, overhead.budget, overhead.method, overhead.ringFrames, overhead.periodsNeeded },
           { 12, 0.05, "model", 3, 16 })
assert(overhead.measuredMs == nil and overhead.withinBudget)

history[1].ms = -1
check.same(profiling:history()[1].ms, 11)

-- For the comparison with C and the command.
local figures = {}
for _, node in ipairs(profiling:scopes()) do figures[node.name] = (figures[node.name] or 0) + node.selfMs end
for key, value in pairs(profiling:frame()) do figures[key] = value end
return figures
