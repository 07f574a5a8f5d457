package sqlite

import (
	"context"
	"database/sql"
	"sync"
)

// reader prepares each query once, since parsing one can cost as much as running it. It is safe for concurrent use.
type reader struct {
	pool *sql.DB
	// statements has the *sql.Stmt of each query's text. They are closed with the pool.
	statements sync.Map
}

func (r *reader) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := r.statements.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	fresh, err := r.pool.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	first, wasKnown := r.statements.LoadOrStore(query, fresh)
	if wasKnown {
		_ = fresh.Close()
	}
	return first.(*sql.Stmt), nil
}

func (r *reader) query(ctx context.Context, query string, arguments ...any) (*sql.Rows, error) {
	statement, err := r.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, arguments...)
}

func (r *reader) queryRow(ctx context.Context, query string, arguments ...any) *sql.Row {
	statement, err := r.prepare(ctx, query)
	if err != nil {
		return r.pool.QueryRowContext(ctx, query, arguments...) // only database/sql can make a Row that holds the error
	}
	return statement.QueryRowContext(ctx, arguments...)
}

// column returns the one column of a query's rows.
func column[T any](ctx context.Context, r *reader, query string, arguments ...any) (values []T, err error) {
	rows, err := r.query(ctx, query, arguments...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
