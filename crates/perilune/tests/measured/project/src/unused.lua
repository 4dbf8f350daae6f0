local function twice(x)
  return x and x * 2
end
return twice
