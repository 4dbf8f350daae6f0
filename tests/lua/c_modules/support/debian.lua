-- Tests start with paths that name only their own folder.
package.path = package.path .. ";/usr/share/lua/5.4/?.lua"
package.cpath = package.cpath .. ";/usr/lib/x86_64-linux-gnu/lua/5.4/?.so;/usr/lib/aarch64-linux-gnu/lua/5.4/?.so"
