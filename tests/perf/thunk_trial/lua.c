// SPDX-License-Identifier: GPL-2.0-only
#include "lauxlib.h"
#include "lualib.h"
#include "trial.h"

static const char script[] =
	"local source = [[\n"
	"  local records = {}\n"
	"  for i = 1, 100 do records[i] = { name = 'item ' .. i, amount = i * 37 % 101 } end\n"
	"  table.sort(records, function(a, b) return a.amount < b.amount end)\n"
	"  return #records[1].name:upper() + records[50].amount\n"
	"]]\n"
	"sort = load(source)\n"
	"function compile() for i = 1, 20 do assert(load(source)) end return #source end\n";

static lua_State *lua;

int trial_setup(void)
{
	lua = luaL_newstate();
	if (!lua)
		return -1;
	luaL_openlibs(lua);
	lua_gc(lua, LUA_GCSTOP);
	return luaL_dostring(lua, script);
}

long trial_slice(int workload)
{
	long sum;

	lua_getglobal(lua, workload ? "compile" : "sort");
	sum = lua_pcall(lua, 0, 1, 0) ? -1 : lua_tointeger(lua, -1);
	lua_pop(lua, 1);
	lua_gc(lua, LUA_GCCOLLECT);
	return sum;
}
