-- oracle: luajit2
-- peers: luajit
-- Vector arithmetic: an orbit, and a swarm that is kept in a table. LuaJIT runs it on structs with a metatype.
require "support.vector_workload"(math.vector3) -- luacheck: read globals math.vector3
