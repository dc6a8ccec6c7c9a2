// Tasks that block or hog their threads, and what guarding against them costs.

package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

func wave(offend func()) {
	time.Sleep(200 * time.Millisecond)
	spawnN(8, func(int) { offend() }).Wait()
}

func stallSocket(offend func()) {
	serve(tickerCount)
	wave(offend)
	time.Sleep(time.Hour) // The driver ends the process.
}

func stallChannel(offend func()) {
	lateness := fedTickers(planned)
	wave(offend)
	reportStall(lateness())
}

func stallAgain(offend func()) {
	var current atomic.Int64
	var worst [2][100]float64
	tickers := spawnN(100, func(i int) {
		for n := int64(0); n < 2; {
			late := tick()
			// Read after the tick: one that a wave stalls may have begun before it.
			n = current.Load()
			worst[min(n, 1)][i] = max(worst[min(n, 1)][i], late)
		}
	})
	for range 2 {
		wave(offend)
		time.Sleep(100 * time.Millisecond)
		current.Add(1)
	}
	tickers.Wait()
	report(slices.Max(worst[1][:]), "ms", fields{"first": slices.Max(worst[0][:])})
}

func burst() {
	start := time.Now()
	spawnN(200, func(int) { sleepThread(time.Second) }).Wait()
	report(millis(start), "ms", fields{})
}

// sysmonMillis is the CPU time of Go's monitor. It has no name, but it is the first thread that
// the runtime starts, and the kernel lists threads in order of creation.
func sysmonMillis() float64 {
	dir := must(os.Open("/proc/self/task"))
	defer dir.Close()
	stat := must(os.ReadFile(fmt.Sprintf("/proc/self/task/%s/schedstat", must(dir.Readdirnames(2))[1])))
	return must(strconv.ParseFloat(strings.Fields(string(stat))[0], 64)) / 1e6
}

func monitor() {
	start, before := time.Now(), sysmonMillis()
	spawnN(200, func(int) {
		for range 4000 {
			work(5)
			runtime.Gosched()
		}
	}).Wait()
	report(100*(sysmonMillis()-before)/millis(start), "%", fields{})
}
