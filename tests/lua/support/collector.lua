-- Runs a collector test in both of the collector's modes.

return function(title, test)
  for _, mode in ipairs {"generational", "incremental"} do
    collectgarbage(mode)
    collectgarbage()
    print(mode .. ": " .. title, test())
  end
end
