package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// These read Linux's /proc, and give zero elsewhere.

func procFields(pid int, file string) []string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	return strings.Fields(string(data))
}

// cpuTime is what a process and its children, living or not, have used.
func cpuTime(pid int) (total time.Duration) {
	const tick = 10 * time.Millisecond
	if stat := procFields(pid, "stat"); len(stat) > 17 {
		for _, field := range stat[13:17] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	}
	for _, field := range procFields(pid, fmt.Sprintf("task/%d/children", pid)) {
		child, _ := strconv.Atoi(field)
		total += cpuTime(child)
	}
	return total
}

// memoryMB reads VmRSS, the resident size, or VmHWM, its peak.
func memoryMB(pid int, name string) float64 {
	fields := procFields(pid, "status")
	for i, field := range fields {
		if field == name+":" {
			kB, _ := strconv.ParseFloat(fields[i+1], 64)
			return kB / 1000
		}
	}
	return 0
}
