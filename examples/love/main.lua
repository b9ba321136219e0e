-- A LÖVE program that profiles itself, and draws its own frame graph. Halfway through, one frame
-- plans every route at once. Run it with `lapse record -- love examples/love [FRAMES]`.

local lapse = require("lapse")
local profiling = lapse.profiling()
local move, draw = profiling:scope("move ships"), lapse.phase("draw")

local ships, last_frame = {}, 240

local function plan_route(ship, steps)
  local x, y = ship.x, ship.y
  for step = 1, steps do x, y = x + math.sin(y + step), y + math.cos(x) end
  ship.heading = math.atan2(y, x)
end

local function plan_routes()
  for _, ship in ipairs(ships) do plan_route(ship, 20000) end
end

function love.load(arguments)
  last_frame = tonumber(arguments[1]) or last_frame
  for i = 1, 200 do ships[i] = { x = i * 37 % 800, y = i * 91 % 400, heading = i } end
  lapse.thread_name("main")
  lapse.set_armed(true)
end

function love.update(seconds)
  local frame = lapse.frame()
  if frame == math.floor(last_frame / 2) then profiling:measure("plan routes", plan_routes) end
  if frame == last_frame then love.event.quit() end
  move:begin()
  for _, ship in ipairs(ships) do
    ship.x = (ship.x + 40 * seconds * math.cos(ship.heading)) % 800
    ship.y = (ship.y + 40 * seconds * math.sin(ship.heading)) % 400
  end
  move:finish()
end

function love.draw()
  draw:begin()
  for _, ship in ipairs(ships) do love.graphics.circle("fill", ship.x, ship.y, 3) end
  for index, frame in ipairs(profiling:history(200)) do
    love.graphics.rectangle("fill", 4 * (index - 1), 600, 3, -math.min(2 * frame.ms, 180))
  end
  love.graphics.print(tostring(profiling:fps() or "-") .. " fps", 10, 410)
  draw:finish()
end

function love.quit()
  for name, scope in pairs(profiling:addons()[1].scopes) do
    print(string.format("%s: at most %.2f ms", name, scope.msPeak))
  end
end
