-- oracle: luajit2
-- peers: luajit
-- Byte fields and plain arrays: turn an image grey, and count its shades.
local ffi = require "ffi"

ffi.cdef "typedef struct { uint8_t red, green, blue, alpha; } pixel;"

local function paint(image, count, shift)
  for i = 0, count - 1 do
    image[i].red, image[i].green, image[i].blue, image[i].alpha = i, i + shift, shift, 255
  end
end

local function to_grey(image, count, shades)
  for i = 0, count - 1 do
    local grey = 0.3 * image[i].red + 0.59 * image[i].green + 0.11 * image[i].blue
    image[i].red, image[i].green, image[i].blue = grey, grey, grey
    shades[image[i].red] = shades[image[i].red] + 1
  end
end

local COUNT = 400 * 400
local image, shades = ffi.new("pixel[?]", COUNT), ffi.new("int32_t[256]")
for shift = 1, 500 do
  paint(image, COUNT, shift)
  to_grey(image, COUNT, shades)
end
print(shades[20], shades[128], shades[200])
