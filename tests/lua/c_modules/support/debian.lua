-- The Lua that writes the records is not Debian's, and does not look where Perilune does.
package.path = package.path .. ";/usr/share/lua/5.4/?.lua"
package.cpath = package.cpath .. ";/usr/lib/x86_64-linux-gnu/lua/5.4/?.so;/usr/lib/aarch64-linux-gnu/lua/5.4/?.so"
