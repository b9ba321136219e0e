local check, lapse = require("check"), require("lapse")
local profiling = lapse.profiling()
local jit = rawget(_G, "jit")
if jit then jit.off() end -- compiled code runs no hooks

local function spin()
  while true do host.pass(0) end
end
local function count_to(limit)
  local sum = 0
  for i = 1, limit do sum = sum + i end
  return sum
end

local function assert_stopped(work)
  local ok, problem = lapse.call("runaway", "events", work)
  assert(not ok and host.depth() == 0 and debug.gethook() == nil)
  return problem
end
check.has(assert_stopped(spin), "watchdog.lua:7: add-on 'runaway' ran more than 10000000 instructions")
check.same({ lapse.call("fine", "events", count_to, 1000000) }, { true, 500000500000 })

lapse.set_watchdog({ instructions = 100000 })
local made_earlier = coroutine.create(spin)
local function breed()
  for _ = 1, 5 do coroutine.resume(coroutine.create(breed)) end
end
for _, work in ipairs({
  function() while true do pcall(spin) end end,
  function() while true do xpcall(spin, spin) end end,
  function() while true do xpcall(error, spin) end end,
  function() while true do coroutine.resume(coroutine.create(spin)) end end,
  function() while true do coroutine.resume(made_earlier) end end,
  function() while true do host.call("nested", "hooks", function() end) end end,
  function() profiling:scope("open"):begin() profiling:measure("spin", coroutine.wrap(spin)) end,
  breed,
}) do
  check.has(assert_stopped(work), "more than 100000 instructions")
end

assert(lapse.call("iterates", "events", function()
  for _ in coroutine.wrap(function() for i = 1, 1500 do coroutine.yield(i) end end) do host.pass(0) end
end))

-- Each call has its own allowance, and nothing is left of it afterwards.
local lives_on
assert(lapse.call("outer", "events", function()
  for _ = 1, 5 do assert(host.call("inner", "hooks", function() count_to(20000) end)) end
  assert(not host.call("inner", "hooks", spin))
  lives_on = coroutine.wrap(count_to)
end))
assert(lives_on(1000000) and host.call(nil, nil, function() count_to(1000000) end))
local function own_hook() end
debug.sethook(own_hook, "", 1000)
lapse.call("fine", "events", count_to, 10)
assert(debug.gethook() == own_hook)
debug.sethook()
lapse.set_watchdog({ instructions = 0 })
assert(lapse.call("unlimited", "events", count_to, 1000000))
check.fails("bad watchdog setting 'budget'", function() lapse.set_watchdog({ budget = 5 }) end)

-- The soft limit: over 10 ms in each of 30 frames in a row, armed or not, on or off.
local alarms, frame = {}, 0
lapse.set_watchdog({ alarm = function(addon) alarms[#alarms + 1] = addon .. " " .. frame end })
for number = 1, 70 do
  frame = number
  lapse.set_armed(frame > 60)
  lapse.set_enabled(frame > 5)
  lapse.frame()
  for _ = 1, 2 do lapse.call("slow", "draw", host.pass, frame == 30 and 5 or 5.001) end
  if frame ~= 29 then lapse.call("fitful", "draw", host.pass, 11) end
  lapse.call("console", "events", host.pass, 50)
  lapse.call("caller", "events", function()
    host.pass(1)
    lapse.call("called", "hooks", host.pass, 20)
  end)
end
check.same(alarms, { "called 30", "fitful 59", "slow 60", "called 60" })
local rows = {}
for _, row in ipairs(profiling:addons()) do rows[row.id] = row.ms end
check.same(rows, { slow = 10.002, fitful = 11, console = 50, caller = 1, called = 20 })
