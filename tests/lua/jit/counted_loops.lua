-- Checks that are made once before a loop, vector kernels, and stores that are carried to the next turn.
local bodies = {
  "a[i] = a[i] * k + b[i]", "a[i] = math.sqrt(b[i]) / k", "a[i] = (a[i - 1] + b[i]) * 0.5", "a[i + 1] = b[i] - k",
  "a[i] = a[i + 1] + k", "a[i] = a[i - 1] + 1 b[i] = a[i - 1] * 2", "s = s + a[i] * b[i]", "if i % 7 == 0 then a[i] = 1 end s = s + a[i - 1]",
}
local changes = { "", "b = a", "last = 43", "first = 1", "a[20] = 3", "b[30] = '2'", "b[41] = nil", "k = 2", "first = last" }
for _, range in ipairs { "first, last", "last, first, -1", "first, last, 2" } do
  for _, body in ipairs(bodies) do
    local results = {}
    for _, change in ipairs(changes) do
      local ok, result = pcall(load([[
        local a, b, k, s, first, last = {}, {}, 1.5, 0.0, 2, 41
        for i = 1, 42 do a[i], b[i] = i / 3, i * 0.25 end
        for round = 1, 8 do
          for i = ]] .. range .. " do " .. body .. [[ end
          if round == 6 then ]] .. change .. [[ end
        end
        for i = 1, 44 do s = s * 0.5 + (a[i] or 0) + (math.type(a[i]) == "integer" and 1000 or 0) end
        return s]], "=loop"))
      results[#results + 1] = ok and ("%.17g"):format(result) or result:match "attempt to %a+ %a+" or "bad argument"
    end
    print(table.concat(results, " "))
  end
end
