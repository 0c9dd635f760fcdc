package rig

import "testing"

func TestAStatementIsKnownWhateverItsValues(t *testing.T) {
	for _, pair := range [][2]string{
		{`update users set n = 5 where id = 'a''b'`, `update users set n = 120 where id = 'c'`},
		{`SAVEPOINT "s140_x1"`, `SAVEPOINT "s9_x27"`},
		{`select 1 /* traceparent='00-ab' */`, "select\n  1"},
		{`select * from t where id in ($1, $2)`, `select * from t where id in ($1, $2, $3)`},
	} {
		if a, b := parseStatement(pair[0]), parseStatement(pair[1]); a.key != b.key {
			t.Errorf("%q and %q differ", a.key, b.key)
		}
	}
	if parseStatement(`select a from t`).key == parseStatement(`select b from t`).key {
		t.Error("two statements have one key")
	}
}
