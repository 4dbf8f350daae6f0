-- The generic `for`, whose steps of `next` and `ipairs` each tier takes by itself: what is traversed,
-- by the iterator, by the number of variables, by what the body does.
-- stress: no
package.path = "../../support/?.lua"
local matrix = require "matrix"

-- No table has two string keys, whose order would be open.
local subjects = {
  "{}", "{1, 2, 3}", "{1, 2.5, 'x', false, 5}", "{1, nil, 3, nil}", "{[1] = 1, [2] = 2, [3] = 3}", "{x = 1}",
  "{1, 2, [0] = 0, [-1] = -1, [10] = 10}", "{1, [2.5] = 2, [true] = 3}", "setmetatable({1, nil, 3}, {__index = {0, 2}})",
  "setmetatable({1}, {__index = function(_, i) return i < 3 and -i or nil end})", "'text'", "nil",
}

function stepping(t, k) return next(t, k) end
callable = setmetatable({}, {__call = function(_, t, k) return next(t, k) end})
closing = setmetatable({}, {__close = function() closed = closed + 1 end})
ipairs_step = ipairs {}

local headers = {
  "k, v in pairs(t)", "k, v in ipairs(t)", "k in pairs(t)", "k, v, w in next, t", "k, v, w in ipairs(t)",
  "k, v in next, t, 1", "k, v in next, t, 1.0", "k, v in next, t, 0", "k, v in next, t, nil, false",
  "k, v in next, t, nil, closing", "k, v in next, t, nil, 1", "k, v in ipairs_step, t, -2", "k, v in ipairs_step, t, 1.0",
  "k, v in ipairs_step, t, 0, closing", "k, v in stepping, t", "k, v in callable, t",
}

local function loop(subject, header, body)
  return ("local t, seen, v, w = %s, {} closed = 0 for %s do seen[#seen + 1] = ('%%s=%%s,%%s'):format(k, v, w) %s end " ..
    "return table.concat(seen, ' '), closed"):format(subject, header, body)
end

local once = matrix.product()

for _, header in ipairs(headers) do
  matrix.sweeps(header, function(sweep)
    for _, subject in ipairs(subjects) do sweep(loop(subject, header, ""), once, {calls = 120}) end
  end)
end

for _, body in ipairs {"t[k] = nil", "t[k] = 0.5", "t[2] = nil", "k, v = nil", "t = nil", "if k == 2 then break end"} do
  matrix.sweeps(body, function(sweep)
    for header = 1, 2 do
      for subject = 2, 9 do sweep(loop(subjects[subject], headers[header], body), once, {calls = 120}) end
    end
  end)
end
