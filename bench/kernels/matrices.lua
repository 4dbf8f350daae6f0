-- Floats in arrays of arrays: a matrix product, then Gaussian elimination on it.
local N = 320

local function matrix(entry)
  local rows = {}
  for i = 1, N do
    local row = {}
    for j = 1, N do row[j] = entry(i, j) end
    rows[i] = row
  end
  return rows
end

local function multiply(a, b)
  local product = {}
  for i = 1, N do
    local left, row = a[i], {}
    for j = 1, N do
      local sum = 0.0
      for k = 1, N do sum = sum + left[k] * b[k][j] end
      row[j] = sum
    end
    product[i] = row
  end
  return product
end

-- The diagonal dominates, so no pivot is small.
local function log_determinant(m)
  local total = 0.0
  for k = 1, N do
    local pivot = m[k]
    for i = k + 1, N do
      local row = m[i]
      local factor = row[k] / pivot[k]
      for j = k, N do row[j] = row[j] - factor * pivot[j] end
    end
    total = total + math.log(pivot[k])
  end
  return total
end

local a = matrix(function(i, j) return i == j and 9.5 or 1 / (i + j) end)
local b = matrix(function(i, j) return i == j and 4.5 or (i * j % 7 - 3) / 1000 end)
local product = multiply(a, b)
print(("%.9f"):format(product[N / 2][N / 4]))
print(("%.6f"):format(log_determinant(product)))
