-- What a profile window would show, printed as the game ends.

local game = ...
local profiling = game.profiling

local function describe(counters)
  local parts = {}
  for key, value in pairs(counters) do parts[#parts + 1] = string.format("%s %.4g", key, value) end
  table.sort(parts)
  return table.concat(parts, ", ")
end

local addon = {}

function addon.quit()
  local frame = profiling:frame()
  print(string.format("%d fps; add-ons took %.2f ms of the last frame", frame.fps, frame.addons))
  for _, row in ipairs(profiling:addons()) do
    local scopes = {}
    for name, scope in pairs(row.scopes) do scopes[name] = scope.msAvg end
    print(string.format("  %-10s%.3f ms a frame  %s", row.id, row.msAvg, describe(scopes)))
  end
  for group in string.gmatch("memory net loader render surfaces entities session textcache", "%a+") do
    print(string.format("  %-10s%s", group, describe(profiling[group](profiling))))
  end
end

return addon
