-- oracle: luajit2
-- needs: zlib1g libsqlite3-0
local ffi = require "ffi"
local show = require("support.show").show

ffi.cdef [[
  unsigned long compressBound(unsigned long);
  int compress2(uint8_t *, unsigned long *, const uint8_t *, unsigned long, int);
  int uncompress(uint8_t *, unsigned long *, const uint8_t *, unsigned long);
  unsigned long crc32(unsigned long, const uint8_t *, unsigned);

  typedef struct sqlite3 sqlite3;
  typedef struct sqlite3_stmt sqlite3_stmt;
  int sqlite3_open(const char *, sqlite3 **);
  int sqlite3_close(sqlite3 *);
  int sqlite3_exec(sqlite3 *, const char *, int (*)(void *, int, char **, char **), void *, char **);
  int sqlite3_prepare_v2(sqlite3 *, const char *, int, sqlite3_stmt **, const char **);
  int sqlite3_bind_int64(sqlite3_stmt *, int, int64_t);
  int sqlite3_bind_text(sqlite3_stmt *, int, const char *, int, void (*)(void *));
  int sqlite3_step(sqlite3_stmt *);
  int sqlite3_reset(sqlite3_stmt *);
  int sqlite3_finalize(sqlite3_stmt *);
  const char *sqlite3_errmsg(sqlite3 *);
]]

local z, text = ffi.load("libz.so.1"), ("to be or not to be "):rep(200)
local size = ffi.new("unsigned long[1]", z.compressBound(#text))
local packed, unpacked = ffi.new("uint8_t[?]", size[0]), ffi.new("uint8_t[?]", #text)
show(z.compress2(packed, size, text, #text, 9), size[0] < 100, z.crc32(0, text, #text))
show(z.uncompress(unpacked, ffi.new("unsigned long[1]", #text), packed, size[0]), ffi.string(unpacked, #text) == text)

local sql, handle, statement = ffi.load("libsqlite3.so.0"), ffi.new("sqlite3 *[1]"), ffi.new("sqlite3_stmt *[1]")
show(sql.sqlite3_open(":memory:", handle))
local db = handle[0]
sql.sqlite3_exec(db, "create table t (n, name)", nil, nil, nil)
sql.sqlite3_prepare_v2(db, "insert into t values (?, ?)", -1, statement, nil)
local copy_now = ffi.cast("void *", ffi.new("intptr_t", -1))
for n = 1, 200 do
  sql.sqlite3_bind_int64(statement[0], 1, n * 2 ^ 33)
  sql.sqlite3_bind_text(statement[0], 2, "row" .. n % 3, -1, copy_now)
  assert(sql.sqlite3_step(statement[0]) == 101 and sql.sqlite3_reset(statement[0]) == 0)
end
sql.sqlite3_finalize(statement[0])
sql.sqlite3_exec(db, "select name, sum(n) from t group by name", function(_, count, values)
  show(count, ffi.string(values[0]), ffi.string(values[1]))
  return 0
end, nil, nil)
show(sql.sqlite3_exec(db, "nonsense", nil, nil, nil), ffi.string(sql.sqlite3_errmsg(db)))
show(sql.sqlite3_close(db))
-- skip on musl, macos, windows, riscv64: it loads Debian's libraries for the machine that runs the tests
