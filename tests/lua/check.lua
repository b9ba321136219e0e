-- Assertions for the other scripts.

local check = {}

local function is_near(a, b) return type(a) == "number" and type(b) == "number" and math.abs(a - b) < 1e-9 end

local function difference(actual, expected, path)
  if type(actual) == "table" and type(expected) == "table" then
    for key, value in pairs(expected) do
      local found = difference(actual[key], value, path .. "." .. tostring(key))
      if found then return found end
    end
    for key in pairs(actual) do
      if expected[key] == nil then return path .. " has the extra key " .. tostring(key) end
    end
  elseif actual ~= expected and not is_near(actual, expected) then
    return path .. " is " .. tostring(actual) .. ", not " .. tostring(expected)
  end
end

--- Tables must have just the same keys.
function check.same(actual, expected)
  local found = difference(actual, expected, "the value")
  if found then error(found, 2) end
end

function check.has(text, part)
  if not tostring(text):find(part, 1, true) then error(tostring(text) .. " lacks " .. part, 2) end
end

function check.fails(part, work)
  local ok, problem = pcall(work)
  if ok or not tostring(problem):find(part, 1, true) then error("got " .. tostring(problem) .. ", not " .. part, 2) end
  return problem
end

function check.pack(...) return { n = select("#", ...), ... } end

return check
