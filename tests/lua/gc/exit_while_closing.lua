-- A finalizer that exits, closing the state, leaves the finalizers after it their turn.
first = setmetatable({}, { __gc = function() print "made first" end })
last = setmetatable({}, { __gc = function() print "made last" os.exit(true, true) end })
