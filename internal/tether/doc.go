// Package tether cleans up after a process that gets no chance to, because it
// panics, times out under go test or is sent SIGKILL.
package tether
