local check, lapse = require("check"), require("lapse")
local profiling = lapse.profiling()

local function worker(name)
  local scope = profiling:scope(name)
  return function()
    for _ = 1, 2 do
      scope:begin()
      profiling:measure(name .. " inside", function()
        for _ = 1, 3 do
          host.pass(1)
          coroutine.yield()
        end
      end)
      scope:finish()
    end
  end
end

-- Two yield across frames, recording comes on midway, and one is collected unfinished.
lapse.set_enabled(false)
local first, second = coroutine.create(worker("first")), coroutine.wrap(worker("second"))
for frame = 1, 7 do
  if frame == 3 then lapse.set_enabled(true) end
  lapse.frame()
  assert(coroutine.resume(first))
  if frame <= 5 then host.call("map", "timers", second) end
  check.same(host.depth(), 0)
  host.pass(100)
end
second = nil -- luacheck: ignore 311
collectgarbage()

-- One that is resumed by another runs inside that one's scopes.
local inner = coroutine.wrap(worker("inner"))
local outer = coroutine.wrap(function()
  profiling:measure("outer", function()
    inner()
    coroutine.yield(host.depth())
    inner()
  end)
end)
check.same(outer(), 1)
host.pass(100)
outer()

-- An error ends its scopes, and finishing in one never reaches the resumer's.
local shared = profiling:scope("shared")
shared:begin()
local failing = coroutine.create(function()
  shared:finish()
  profiling:scope("doomed"):begin()
  host.pass(1)
  error({ "why" })
end)
check.same({ coroutine.resume(failing) }, { false, { "why" } })
check.same(host.depth(), 1)
shared:finish()

-- The host resumes one itself, first telling lapse, and then not.
local driven = coroutine.create(worker("driven"))
for _ = 1, 7 do
  host.resume(driven, true)
  host.pass(100)
end
local unseen = coroutine.create(function() profiling:measure("unseen", coroutine.yield) end)
host.resume(unseen, false)
assert(host.scope("engine", function() host.resume(unseen, false) end))
profiling:scope("unseen"):finish()

if _VERSION ~= "Lua 5.1" or rawget(_G, "jit") then
  local yielding = coroutine.wrap(function()
    pcall(profiling.measure, profiling, "protected", function()
      coroutine.yield()
      error("later")
    end)
    return host.depth()
  end)
  yielding()
  assert(host.scope("engine", function() check.same(yielding(), 1) end))
end

-- The wrappers behave as Lua's own functions do.
local function outcomes(wrap, resume)
  local all = {}
  local function add(work) all[#all + 1] = check.pack(pcall(work)) end
  local echo = wrap(function(...) return coroutine.yield(...) end)
  add(function() return echo(nil, 2, nil) end)
  add(function() return echo(nil) end)
  add(function() echo() end)
  add(function() wrap(function() error("boom") end)() end)
  add(function() wrap(function() error({ 1 }) end)() end)
  add(function() return wrap(function() return resume(coroutine.running()) end)() end)
  add(function() return resume(failing) end)
  add(function() return (pcall(resume, 5)) end)
  return all
end
check.same(outcomes(coroutine.wrap, coroutine.resume), outcomes(host.plain.wrap, host.plain.resume))

local function nested(levels) return levels == 0 and 0 or 1 + coroutine.wrap(nested)(levels - 1) end
check.same(nested(150), 150)

local close = rawget(coroutine, "close")
if close then
  local closed = coroutine.create(worker("closed"))
  coroutine.resume(closed)
  host.pass(100)
  assert(close(closed))
  check.same(host.depth(), 0)
end
