// SPDX-License-Identifier: GPL-2.0-only
#include <stddef.h>

#include "sqlite3.h"
#include "trial.h"

static sqlite3 *db;
static sqlite3_stmt *by_id;

int trial_setup(void)
{
	static const char fill[] =
		"create table stock(id integer primary key, name text, amount integer);"
		"with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000) "
		"insert into stock select i, 'item ' || i, i * 7 % 100 from n";

	return sqlite3_open(":memory:", &db) || sqlite3_exec(db, fill, NULL, NULL, NULL) ||
	       sqlite3_prepare_v2(db, "select amount from stock where id = ?", -1, &by_id, NULL);
}

static long select_rows(void)
{
	long sum = 0;

	for (int i = 0; i < 500; i++) {
		sqlite3_bind_int(by_id, 1, i * 37 % 1000 + 1);
		if (sqlite3_step(by_id) != SQLITE_ROW)
			return -1;
		sum += sqlite3_column_int(by_id, 0);
		sqlite3_reset(by_id);
	}
	return sum;
}

static long parse_queries(void)
{
	static const char query[] = "select name, amount + 1 from stock "
				    "where amount > 10 and name like 'item%' order by amount";
	sqlite3_stmt *statement;
	long sum = 0;

	for (int i = 0; i < 30; i++) {
		if (sqlite3_prepare_v2(db, query, -1, &statement, NULL))
			return -1;
		sum += sqlite3_column_count(statement);
		sqlite3_finalize(statement);
	}
	return sum;
}

long trial_slice(int workload)
{
	return workload ? parse_queries() : select_rows();
}
