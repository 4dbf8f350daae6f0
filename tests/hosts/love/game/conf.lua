function love.conf(t)
  t.window = false
  for name in ("window graphics audio video joystick keyboard mouse touch font"):gmatch "%S+" do t.modules[name] = false end
end
function love.errorhandler(message) print("FAILED", message); os.exit(1) end
