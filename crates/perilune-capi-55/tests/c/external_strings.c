/* Strings whose bytes the host owns. */
#include "test.h"

static int live;

static void *give_back(void *data, void *block, size_t old_size, size_t size) {
  if (size != 0 || old_size != (size_t)data + 1) printf("freed %zu bytes as %zu, to %zu\n", (size_t)data, old_size, size);
  memset(block, '!', old_size), free(block), live--;
  return NULL;
}

/* A copy of the argument, in a block with not a byte to spare. */
static int external(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 1, &length);
  char *copy = memcpy(malloc(length + 1), text, length + 1);
  live++;
  const char *kept = lua_pushexternalstring(L, copy, length, give_back, (void *)length);
  if (kept != lua_tostring(L, -1) || (length > 40 && kept != copy)) printf("%zu bytes were moved\n", length);
  return 1;
}

static int live_count(lua_State *L) { return lua_pushinteger(L, live), 1; }

static const char FIXED[] = "a text that is never freed, and is too long to be a short string";

int main(void) {
  lua_State *L = open_state();
  REGISTER(external), REGISTER(live_count);
  INTEGER(lua_pushexternalstring(L, FIXED, sizeof FIXED - 1, NULL, NULL) == FIXED);
  lua_setglobal(L, "fixed");
  run(L,
      "local agreed = 0\n"
      "for length = 0, 130 do\n"
      "  local own = ('abc 12\\0'):rep(20):sub(1, length)\n"
      "  local text = external(own)\n"
      "  local keyed = { [text] = 1 }\n"
      "  keyed[own] = keyed[own] + 1\n"
      "  local sum = 0\n"
      "  for at = -1, length + 2 do sum = sum + (text:byte(at) or 0) - (own:byte(at) or 0) + #text:sub(at) - #own:sub(at) end\n"
      "  for _, f in ipairs { string.upper, string.reverse, string.len, tostring, tonumber, utf8.len,\n"
      "    function(s) return s .. s end, function(s) return s:rep(3, s) end, function(s) return (s:gsub('%d', s)) end,\n"
      "    function(s) return s:find('2\\0a', 30, true) end, function(s) return s:match '(%a*)%A*$' end,\n"
      "    function(s) return ('%q'):format(s) end, function(s) return table.concat({ s, s }, s) end,\n"
      "    function(s) return string.pack('s1', s) end, function(s) return s < own .. 'x' and s <= own end } do\n"
      "    assert(f(text) == f(own))\n"
      "  end\n"
      "  if sum == 0 and text == own and rawequal(own, text) and keyed[text] == 2 then agreed = agreed + 1 end\n"
      "end\n"
      "print(agreed, #fixed, fixed:sub(-12), load(external('return 1' .. (' '):rep(50)))(), external((' '):rep(50) .. 7) + 1)");
  run(L, "collectgarbage() print(live_count()) kept = external(fixed) collectgarbage() print(live_count(), kept == fixed)");
  run(L, "for n = 1, 300 do external(fixed .. n) end collectgarbage() print(live_count())");
  lua_close(L);
  INTEGER(live);
  return 0;
}
