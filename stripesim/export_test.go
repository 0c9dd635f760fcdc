package stripesim

import "strings"

// Routes lists what is served, such as "GET /v1/customers/*".
func Routes() []string {
	var names []string
	for _, r := range routes {
		names = append(names, r.method+" "+strings.Join(r.path, "/"))
	}
	return names
}
