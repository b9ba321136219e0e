local check, lapse = require("check"), require("lapse")
local profiling = lapse.profiling()
local scope = profiling:scope("cheap")

local function nothing() end
local idle = coroutine.wrap(function()
  scope:begin()
  while true do coroutine.yield() end
end)

local function loop(times)
  for _ = 1, times do
    scope:begin()
    profiling:measure("measured", nothing)
    pcall(nothing)
    scope:finish()
  end
end

local jit = rawget(_G, "jit")
if jit then
  local links = {}
  local function note(event, trace)
    if event == "stop" then links[require("jit.util").traceinfo(trace).linktype] = true end
  end
  loop(1)
  jit.attach(note, "trace")
  loop(10000)
  jit.attach(note)
  assert(links.loop and not links.stitch)
  jit.off()
end

for round = 1, 2 do
  collectgarbage("stop")
  local before = collectgarbage("count")
  loop(1000)
  for _ = 1, 1000 do idle() end
  if round == 2 then check.same(collectgarbage("count"), before) end
end
