-- A program whose main loop is in Lua, for a plain interpreter. It prints how many frames it saw.

local lapse = require("lapse")
local profiling = lapse.profiling()

local function work(rounds)
  local text = ""
  for i = 1, rounds do text = (text .. i):sub(-20) end
end

lapse.set_armed(true)
for frame = 1, 21 do
  lapse.frame()
  profiling:measure("pathfind", work, frame == 15 and 300000 or 100)
end
print(string.format("%d frames at %d fps", #profiling:history(), profiling:frame().fps))
