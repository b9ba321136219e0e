-- The shapes of shape_load.c that a script can have: lua shape_load.lua SHAPE COUNT.

local NAMES, FEW_NAMES, DEPTH, PER_FRAME = 100000, 200, 250, 10000
local shape, total = arg[1], tonumber(arg[2])
local lapse = require("lapse")
local profiling, random = lapse.profiling(), math.random

local names = {}
for i = 1, NAMES do names[i] = "task " .. i end

local function nothing() end
local empty = profiling:scope("empty")
local function flat(count)
  for _ = 1, count do
    empty:begin()
    empty:finish()
  end
end

local function many_names(count)
  for _ = 1, count do profiling:measure(names[random(NAMES)], nothing) end
end

local function descend(levels)
  empty:begin()
  if levels > 1 then descend(levels - 1) end
  empty:finish()
end

local function deep(count)
  for _ = 1, count, DEPTH do descend(DEPTH) end
end

local scopes = {}
for i = 1, FEW_NAMES do scopes[i - 1] = profiling:scope(names[i]) end
local function nested(count)
  local path, depth = { [0] = 0 }, 0
  while count > 0 or depth > 0 do
    if count > 0 and (depth == 0 or (depth < 8 and random(2) == 1)) then
      path[depth + 1] = (path[depth] * 3 + random(3)) % FEW_NAMES
      depth, count = depth + 1, count - 1
      scopes[path[depth]]:begin()
    else
      scopes[path[depth]]:finish()
      depth = depth - 1
    end
  end
end

local function counters(count)
  for i = 1, count do lapse.counter(names[i % FEW_NAMES + 1], random(1000)) end
end

local function spans(count)
  for _ = 1, count, 10 do
    local root = profiling:span(names[random(10)])
    for _ = 1, 9 do root:child(names[random(FEW_NAMES)]):finish() end
    root:finish()
  end
end

local shapes = {
  names = { many_names, PER_FRAME },
  deep = { deep, PER_FRAME },
  nested = { nested, PER_FRAME },
  ["tiny-frames"] = { flat, 10 },
  ["one-frame"] = { flat, math.max(total, 1) },
  counters = { counters, PER_FRAME },
  spans = { spans, PER_FRAME },
}
local chosen = assert(shapes[shape], "usage: shape_load.lua SHAPE COUNT")
local run, step = chosen[1], chosen[2]
lapse.frame()
for _ = 1, total, step do
  run(step)
  lapse.frame()
end
