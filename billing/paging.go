package billing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"

	"github.com/tillproof/tillproof"
)

// eachPage reads a list to its end, and gives fn each page with the cursor that
// follows it. stripe-go's iterator is not used because it cannot retry one page,
// and asks for ever when an empty page says that there is more.
func eachPage[T any](ctx context.Context, r *reader, path string, query url.Values, fn func(items []T, cursor string) error) error {
	q := url.Values{"limit": {"100"}}
	maps.Copy(q, query)
	for {
		var page struct {
			Data    []json.RawMessage
			HasMore *bool `json:"has_more"`
		}
		if err := r.get(ctx, path, q, &page); err != nil {
			return err
		}
		items := make([]T, len(page.Data))
		var last struct{ ID string }
		for i, raw := range page.Data {
			last.ID = ""
			if err := errors.Join(json.Unmarshal(raw, &last), json.Unmarshal(raw, &items[i])); err != nil || last.ID == "" {
				return fmt.Errorf("billing: GET %s: %w", path, cmp.Or(err, errors.New("an item has no id")))
			}
		}
		if page.Data == nil || page.HasMore == nil || *page.HasMore && (last.ID == "" || last.ID == q.Get("starting_after")) {
			return tillproof.Later(fmt.Errorf("billing: GET %s: the list breaks off", path), 0)
		}
		if r.onPage != nil {
			if err := r.onPage(); err != nil {
				return err
			}
		}
		if err := fn(items, last.ID); err != nil || !*page.HasMore {
			return err
		}
		q.Set("starting_after", last.ID)
	}
}

// list returns all of a list, or none of it.
func list[T any](ctx context.Context, r *reader, path string, query url.Values) ([]T, error) {
	var all []T
	err := eachPage(ctx, r, path, query, func(items []T, _ string) error {
		all = append(all, items...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}
