package tether

// Tie does nothing on Windows, which has no shell to leave on guard.
func Tie(string, ...string) (release func(), err error) { return func() {}, nil }
