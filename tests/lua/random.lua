-- Whatever scripts do, time goes to the scope that is running, and the host's scopes stay its own.

local lapse = require("lapse")
local profiling = lapse.profiling()
local scopes = { profiling:scope("a"), profiling:scope("b") }

local seed = 14
local function below(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit
end

local suspended, spent = {}, 0
local act
local function some_acts(depth, can_yield)
  return function()
    for _ = 1, depth < 6 and below(5) or 0 do act(depth + 1, can_yield) end
  end
end

local function resume(thread)
  local before = host.depth()
  coroutine.resume(thread)
  if host.depth() ~= before then os.exit(3) end
  if coroutine.status(thread) == "suspended" then suspended[#suspended + 1] = thread end
end

function act(depth, can_yield)
  local choice, before = below(12), host.depth()
  if choice <= 1 then
    scopes[1 + below(2)]:begin()
  elseif choice <= 3 then
    scopes[1 + below(2)]:finish()
  elseif choice == 4 then
    profiling:measure("work", host.pass, 1)
    spent = spent + 1
  elseif choice == 5 then
    profiling:measure("m", some_acts(depth, can_yield))
  elseif choice == 6 then
    if not pcall(some_acts(depth, false)) and host.depth() > before then os.exit(4) end
  elseif choice == 7 then
    if not host.scope("engine", some_acts(depth, false)) then os.exit(5) end
  elseif choice == 8 then
    host.call("addon", "events", some_acts(depth, false))
    if host.depth() ~= before then os.exit(6) end
  elseif choice == 9 then
    resume(below(2) == 0 and table.remove(suspended, 1) or coroutine.create(some_acts(depth, true)))
  elseif choice == 10 and can_yield then
    coroutine.yield()
  elseif choice == 11 and below(3) == 0 then
    error("random")
  end
end

for _ = 1, 4000 do
  lapse.frame()
  host.call("addon", "timers", some_acts(0, false))
  host.pass(50)
end
return spent
