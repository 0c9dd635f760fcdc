package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tillproof/tillproof/conformance/internal/config"
)

// query runs a script as one transaction. Its parameters have no type, so PostgreSQL reads each
// as it would a quoted constant in that place.
func (r *Runner) query(ctx context.Context, script string, sc Scope) (Value, error) {
	statements, err := config.Statements(script)
	if err != nil {
		return Value{}, err
	}
	var batch pgconn.Batch
	for _, statement := range statements {
		params := make([][]byte, len(statement.Params))
		for i, param := range statement.Params {
			params[i] = []byte(sc.expand(param))
		}
		batch.ExecParams(statement.SQL, params, nil, nil, nil)
	}
	conn, err := r.DB.Acquire(ctx)
	if err != nil {
		return Value{}, err
	}
	defer conn.Release()

	var value Value
	results := conn.Conn().PgConn().ExecBatch(ctx, &batch)
	for results.NextResult() {
		// A statement that returns no table, such as a final COMMIT, leaves the value as it was.
		if next := readRows(results.ResultReader()); next.FromSQL {
			value = next
		}
	}
	if err := results.Close(); err != nil {
		return Value{}, explain(err)
	}
	if conn.Conn().PgConn().TxStatus() != 'I' {
		return Value{}, errors.New("the SQL begins a transaction and never commits it")
	}
	value.FromSQL = true
	return value, nil
}

func readRows(rows *pgconn.ResultReader) Value {
	defer rows.Close() // the batch reports its error
	columns := rows.FieldDescriptions()
	if len(columns) == 0 {
		return Value{}
	}
	// Of several columns, as from "returning *", the id is the one that Text is asked for.
	pick := max(0, slices.IndexFunc(columns, func(c pgconn.FieldDescription) bool { return c.Name == "id" }))
	value := Value{FromSQL: true, columns: len(columns), oid: columns[pick].DataTypeOID}
	for rows.NextRow() {
		value.rows = append(value.rows, string(rows.Values()[pick]))
	}
	return value
}

func explain(err error) error {
	const indeterminateType, ambiguousFunction = "42P18", "42725"
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch {
		case pg.Code == indeterminateType || pg.Code == ambiguousFunction:
			return fmt.Errorf("%w; give the placeholder a type, as in ${account}::text", err)
		case pg.Hint != "":
			return fmt.Errorf("%w; %s", err, pg.Hint)
		}
	}
	return err
}
