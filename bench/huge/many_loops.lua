-- One function with 7,000 small loops.
print(load("local x = 0 for i = 1, 4000 do " .. ("for j = 1, 2 do x = x + j end "):rep(7000) .. "end return x")())
