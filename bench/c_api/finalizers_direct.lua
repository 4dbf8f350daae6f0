-- peers: lua
-- The same work as the other finalizer benchmarks, in one of the three modes.
dofile "support/finalizers.lua" "direct"
