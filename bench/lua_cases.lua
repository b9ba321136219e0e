-- The cases of lua_probe.c. Each gives nanoseconds, unless it says otherwise.

local ROUNDS, CALLS = 21, 50000
local plain_pcall, plain_resume = pcall, coroutine.resume
local lapse = bench.open()
local profiling, object, floors = lapse.profiling(), bench, {}

local function median(values)
  table.sort(values)
  return values[math.ceil(#values / 2)]
end

local function time_once(loop, calls)
  local start = bench.now()
  loop(calls)
  return (bench.now() - start) / calls
end

-- Rounds of the floor, the loop and the loop to compare it with take turns.
local function time(loop, baseline, calls)
  local times = {}
  for round = 1, ROUNDS do
    floors[round] = bench.floor()
    times[round] = time_once(loop, calls or CALLS) - (baseline and time_once(baseline, calls or CALLS) or 0)
  end
  return median(times)
end

local function nothing() end
local scope = profiling:scope("scope")
local function scopes(calls)
  for _ = 1, calls do
    scope:begin()
    scope:finish()
  end
end

local function calling(first, second)
  return function(calls) for _ = 1, calls do first(second) end end
end

-- 600 frames, each with seven phases.
local function fill_history()
  lapse.set_armed(true)
  for _ = 1, 602 do
    lapse.frame()
    for phase in ("dwait stick utick sessions draw aux wait"):gmatch("%a+") do lapse.phase(phase):begin():finish() end
  end
end

local cases = {}

function cases.scope()
  return time(scopes, function(calls)
    for _ = 1, calls do
      object:empty()
      object:empty()
    end
  end)
end

function cases.whole() return time(scopes) end

function cases.measure()
  return time(function(calls) for _ = 1, calls do profiling:measure("measure", nothing) end end)
end

function cases.pcall() return time(calling(pcall, nothing), calling(plain_pcall, nothing)) end

function cases.resume()
  local idle = coroutine.create(function() while true do coroutine.yield() end end)
  return time(calling(coroutine.resume, idle), calling(plain_resume, idle))
end

function cases.call() return time(calling(bench.call, nothing), calling(bench.plain_call, nothing)) end

-- How many times as long it takes.
function cases.watched()
  local function work()
    local sums = { 0, 0, 0, 0 }
    for i = 1, 100000 do sums[i % 4 + 1] = sums[i % 4 + 1] + math.abs(i) end
  end
  return time(calling(bench.call, work), nil, 1) / time(calling(bench.plain_call, work), nil, 1)
end

function cases.history()
  fill_history()
  return time(function(calls) for _ = 1, calls do profiling:history(600) end end, nil, 20)
end

function cases.frame()
  fill_history()
  return time(calling(profiling.frame, profiling), nil, 200)
end

print(cases[...](), median(floors))
