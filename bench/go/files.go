// Small writes and reads. It mirrors ../rust/src/files.rs.

package main

import (
	"bytes"
	"os"
	"time"
)

func filePath() string { return os.Getenv("YARDSTICK_FILE") }

// laps times each call of turn, reports, and returns the number of calls.
func laps(turn func()) int {
	micros := make([]float64, 0, 1<<20)
	cpuBefore, start := cpuMicros(), time.Now()
	for last := time.Duration(0); last < 250*time.Millisecond; {
		turn()
		now := time.Since(start)
		micros, last = append(micros, float64(now-last)/1e3), now
	}
	elapsed, cpu, count := millis(start), cpuMicros()-cpuBefore, float64(len(micros))
	report(elapsed*1e3/count, "us", fields{"p99": percentile(micros, 99), "cpu_us": cpu / count})
	return len(micros)
}

func checkFile(path string, want []byte) {
	if !bytes.Equal(must(os.ReadFile(path)), want) {
		panic("the file has the wrong content")
	}
}

func fileWrite() {
	file, record := must(os.Create(filePath())), bytes.Repeat([]byte("r"), 100)
	defer file.Close()
	count := laps(func() { must(file.Write(record)) })
	checkFile(filePath(), bytes.Repeat(record, count))
}

func fileRead() {
	path, page := filePath(), bytes.Repeat([]byte("p"), 4096)
	if err := os.WriteFile(path, page, 0o600); err != nil {
		panic(err)
	}
	laps(func() { checkFile(path, page) })
}
