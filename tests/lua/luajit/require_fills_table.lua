-- Requiring table.new or table.clear also puts the function into the table library.
-- flags: --luajit
-- oracle: luajit2
require "table.new"
require "table.clear"
print(type(table.new), type(table.clear))
