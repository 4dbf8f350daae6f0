-- needs: lua-sql-sqlite3
require "support.debian"
local environment = require "luasql.sqlite3".sqlite3()

local database = assert(environment:connect ":memory:")
print(database:execute "create table moons (name text, radius real, rank integer)")
print(database:execute(("insert into moons values ('%s', 1737.4, 5), ('Io', null, 4)"):format(database:escape "Earth's")))
local cursor = assert(database:execute "select * from moons order by rank")
print(table.concat(cursor:getcolnames(), " "), cursor:fetch())
print(cursor:fetch({}, "a").name, cursor:fetch())
print(database:execute "select nothing from nowhere")
print(database:close(), environment:close(), pcall(database.execute, database, ""))
