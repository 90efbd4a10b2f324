// SPDX-License-Identifier: GPL-2.0-only
#include <stddef.h>

#include "mujs.h"
#include "trial.h"

static const char script[] = "function work() {\n"
			     "  var records = [];\n"
			     "  for (var i = 0; i < 60; i++) records.push({ name: 'item ' + i, "
			     "amount: i * 37 % 101 });\n"
			     "  return JSON.parse(JSON.stringify(records)).reduce(\n"
			     "    function (sum, record) { return sum + record.amount; }, 0);\n"
			     "}\n";

static js_State *js;

int trial_setup(void)
{
	js = js_newstate(NULL, NULL, 0);
	return !js || js_dostring(js, script);
}

long trial_slice(int workload)
{
	long sum;

	(void)workload;
	js_getglobal(js, "work");
	js_pushnull(js);
	sum = js_pcall(js, 0) ? -1 : js_tointeger(js, -1);
	js_pop(js, 1);
	js_gc(js, 0);
	return sum;
}
