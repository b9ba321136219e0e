-- The slow one: it builds every tile again in every frame, though the sea hardly changes.

local game = ...
local build, paint = game.profiling:scope("build tiles"), game.profiling:scope("paint tiles")

local addon = {}

function addon.draw()
  build:begin()
  local tiles = {}
  for y = 1, 96 do
    for x = 1, 96 do tiles[#tiles + 1] = { depth = math.sin(x / 7) * math.cos(y / 5) } end
  end
  build:finish()

  paint:begin()
  local land = 0
  for _, tile in ipairs(tiles) do
    if tile.depth > 0.5 then land = land + 1 end
  end
  game.label(string.format("%d%% land", math.floor(100 * land / #tiles)), 1)
  paint:finish()
end

return addon
