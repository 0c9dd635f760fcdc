package billing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tillproof/tillproof"
)

// eachPage reads a list to its end, and gives fn each page with the cursor that
// follows it. stripe-go's iterator is not used because it cannot retry one page,
// and asks for ever when an empty page says that there is more.
func eachPage[T any](ctx context.Context, r *reader, path string, query url.Values, fn func(items []T, cursor string) error) error {
	q := url.Values{"limit": {"100"}}
	maps.Copy(q, query)
	for {
		body, err := r.fetch(ctx, path, q)
		if err != nil {
			return err
		}
		// A page can be a megabyte, so only its items are decoded, and once.
		page := gjson.ParseBytes(body).Map()
		data, more := page["data"], page["has_more"]
		var items []T
		var last string
		for _, raw := range data.Array() {
			var item T
			last = strings.Clone(raw.Get("id").Str)
			if err := json.Unmarshal([]byte(raw.Raw), &item); err != nil || last == "" {
				return fmt.Errorf("billing: GET %s: %w", path, cmp.Or(err, errors.New("an item has no id")))
			}
			items = append(items, item)
		}
		if !data.IsArray() || !more.IsBool() || more.Bool() && (last == "" || last == q.Get("starting_after")) {
			return tillproof.Later(fmt.Errorf("billing: GET %s: the list breaks off", path), 0)
		}
		if r.onPage != nil {
			if err := r.onPage(); err != nil {
				return err
			}
		}
		if err := fn(items, last); err != nil || !more.Bool() {
			return err
		}
		q.Set("starting_after", last)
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
