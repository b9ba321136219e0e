local check, lapse = require("check"), require("lapse")
local profiling, untrusted = lapse.profiling(), lapse.read_only()
local update, vsync = lapse.phase("update"), lapse.wait("vsync")

profiling:measure("update", host.pass, 0)
for i = 1, 140000 do untrusted:scope("unit " .. i) end
lapse.set_armed(true)
profiling:measure("update", function()
  for _ = 1, 3 do
    lapse.frame()
    update:begin()
    untrusted:scope("update"):finish()
    host.pass(1)
    update:finish()
    lapse.call("latecomer", "events", host.pass, 2)
    vsync:begin()
    host.pass(5)
    vsync:finish()
    lapse.tally("bytes", 2 ^ 33)
  end
end)
check.same(profiling:frame().phases, { update = 1, vsync = 5 })
check.same(profiling:frame().addons, 3)
check.same(profiling:addons()[1].id, "latecomer")
check.same(profiling:tallies().bytes, 2 ^ 33)
for name in pairs(profiling:addons()[2].scopes) do assert(not name:find("vsync") and not name:find("folding")) end

-- The wrappers refuse what Lua's own functions refuse, and by the same names.
check.fails("'xpcall'", function() xpcall(host.pass) end)
check.fails("'pcall'", function() pcall() end)
