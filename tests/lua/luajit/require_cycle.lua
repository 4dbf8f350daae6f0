-- A cycle of requires is named as one, and a script may replace package.preload.
-- flags: --luajit
-- oracle: luajit2
package.preload.ring = function() return require "ring" end
print((select(2, pcall(require, "ring")):gsub("^.-:%d+: ", "")))
package.preload = { swapped = function() return "found" end }
print((pcall(require, "swapped")))
