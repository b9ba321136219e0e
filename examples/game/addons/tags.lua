-- Draws a name over each buoy, and ranks the buoys a few at a time, in a coroutine.

local game = ...
local profiling = game.profiling

local buoys = {}
for i = 1, 24 do buoys[i] = { name = "buoy " .. i, phase = i, x = 0 } end

-- The scope stays open over many frames, but only the time in which it runs is counted.
local rank_some = coroutine.wrap(function()
  while true do
    profiling:measure("rank buoys", function()
      for _, buoy in ipairs(buoys) do
        buoy.rank = 1
        for _, other in ipairs(buoys) do
          if other.x > buoy.x then buoy.rank = buoy.rank + 1 end
        end
        coroutine.yield()
      end
    end)
  end
end)

local addon = {}

function addon.tick()
  for _, buoy in ipairs(buoys) do
    buoy.phase = buoy.phase + 0.01
    buoy.x = math.sin(buoy.phase)
  end
  rank_some()
end

function addon.draw()
  for _, buoy in ipairs(buoys) do game.label(buoy.name .. " #" .. (buoy.rank or "?"), buoy.x) end
end

return addon
