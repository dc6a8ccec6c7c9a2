// The Go peer. See ../README.md for the workload definitions.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

type fields = map[string]any

var workloads = map[string]func(){
	"spawn": spawn, "yield": yield, "mpmc": mpmc, "mutex": mutex,
	"skynet": skynetRoot, "timeouts": timeouts, "sleepers": sleepers,
	"sleep_precision": sleepPrecision,
	"pingpong":        func() { pingpong(1) },
	"http":            http,
	"blocked":         func() { stall(blockThread) },
	"hog":             func() { stall(hogThread) },

	"blocked_socket":  func() { stallSocket(blockThread) },
	"hog_socket":      func() { stallSocket(hogThread) },
	"blocked_channel": func() { stallChannel(blockThread) },
	"hog_channel":     func() { stallChannel(hogThread) },
	"blocked_again":   func() { stallAgain(blockThread) },
	"hog_again":       func() { stallAgain(hogThread) },
	// Go has nothing to announce: every system call already tells the scheduler.
	"blocked_announced": func() { stall(blockThread) },
	"hog_announced":     func() { stall(hogThread) },
	"slow_server":       slowServer,
	"burst":             burst, "monitor": monitor,

	"rendezvous": func() { pingpong(0) },
	"select":     selectFour, "semaphore": semaphore, "cancel_tree": cancelTree,

	"sleepers_mixed": sleepersMixed, "pipeline": pipeline, "forkjoin": forkjoin, "fanout": fanout,
	"outside_wakeups": outsideWakeups, "http_two_workers": http,
	"blocking_server": serveForever, "idle_connections": serveForever, "latency": serveForever, "idle": serveForever,

	"new_connections": http, "proxy": proxy, "gateway": gateway, "udp": udp,
	"file_write": fileWrite, "file_read": fileRead,
}

func main() {
	runtime.GOMAXPROCS(must(strconv.Atoi(cmp.Or(os.Getenv("YARDSTICK_WORKERS"), "2"))))
	workloads[os.Args[1]]()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(got, want int64) {
	if got != want {
		panic(fmt.Sprint("got ", got, ", want ", want))
	}
}

func report(value float64, unit string, extra fields) {
	extra["workload"], extra["value"], extra["unit"] = os.Args[1], value, unit
	fmt.Println(string(must(json.Marshal(extra))))
}

func countArg() int64 { return must(strconv.ParseInt(os.Args[2], 10, 64)) }

func percentile(samples []float64, percent int) float64 {
	slices.Sort(samples)
	return samples[len(samples)*percent/100]
}

func perOp(start time.Time, ops float64) { report(float64(time.Since(start))/ops, "ns", fields{}) }

func millis(start time.Time) float64 { return float64(time.Since(start)) / 1e6 }

// status returns a field of /proc/self/status, in bytes.
func status(field string) float64 {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), field+":")
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) * 1024
}

func spawnN(n int, f func(int)) *sync.WaitGroup {
	wg := new(sync.WaitGroup)
	wg.Add(n)
	for i := range n {
		go func() { f(i); wg.Done() }()
	}
	return wg
}

func spawn() {
	var count atomic.Int64
	start := time.Now()
	for range 100 {
		spawnN(10_000, func(int) { count.Add(1) }).Wait()
	}
	check(count.Load(), 1_000_000)
	perOp(start, 1e6)
}

func yield() {
	var total atomic.Int64
	start := time.Now()
	spawnN(200, func(int) {
		var done int64
		for range 10_000 {
			runtime.Gosched()
			done++
		}
		total.Add(done)
	}).Wait()
	check(total.Load(), 2_000_000)
	perOp(start, 2e6)
}

func pingpong(capacity int) {
	ping, pong := make(chan int64, capacity), make(chan int64, capacity)
	start := time.Now()
	go func() {
		for v := range ping {
			pong <- v + 1
		}
	}()
	var v int64
	for range 1_000_000 {
		ping <- v
		v = <-pong
	}
	check(v, 1_000_000)
	perOp(start, 1e6)
}

func mpmc() {
	const each = 1_000_000
	ch := make(chan uint64, 128)
	var total atomic.Int64
	start := time.Now()
	producers := spawnN(4, func(p int) {
		for i := range each {
			ch <- uint64(p*each + i)
		}
	})
	consumers := spawnN(4, func(int) {
		var sum uint64
		for v := range ch {
			sum += v
		}
		total.Add(int64(sum))
	})
	producers.Wait()
	close(ch)
	consumers.Wait()
	check(total.Load(), 4*each*(4*each-1)/2)
	perOp(start, 4*each)
}

func mutex() {
	var mu sync.Mutex
	var count int64
	start := time.Now()
	spawnN(100, func(int) {
		for range 10_000 {
			mu.Lock()
			count++
			mu.Unlock()
		}
	}).Wait()
	check(count, 1_000_000)
	perOp(start, 1e6)
}

func skynet(first, size int) (total int) {
	if size == 1 {
		return first
	}
	var sums [10]int
	step := size / 10
	spawnN(10, func(i int) { sums[i] = skynet(first+i*step, step) }).Wait()
	for _, sum := range sums {
		total += sum
	}
	return total
}

func skynetRoot() {
	start := time.Now()
	check(int64(skynet(0, 1_000_000)), 499_999_500_000)
	report(millis(start), "ms", fields{"rss_mib": status("VmHWM") / (1 << 20)})
}

// AfterFunc is the cheapest timer that is really armed (a channel timer enters the heap only
// once something blocks on it). context.WithTimeout is the usual idiom. Both are measured.
func timeouts() {
	measure := func(op func() bool) float64 {
		var total atomic.Int64
		start := time.Now()
		spawnN(100, func(int) {
			var inTime int64
			for range 10_000 {
				if op() {
					inTime++
				}
			}
			total.Add(inTime)
		}).Wait()
		check(total.Load(), 1_000_000)
		return float64(time.Since(start)) / 1e6
	}
	bare := measure(func() bool {
		timer := time.AfterFunc(time.Second, func() {})
		runtime.Gosched()
		return timer.Stop()
	})
	withContext := measure(func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		runtime.Gosched()
		return ctx.Err() == nil
	})
	report(bare, "ns", fields{"context": withContext})
}

func sleepers() {
	n := countArg()
	var started, woken atomic.Int64
	baseRSS, basePTE := status("VmRSS"), status("VmPTE")
	start := time.Now()
	tasks := spawnN(int(n), func(int) {
		started.Add(1)
		time.Sleep(3 * time.Second)
		woken.Add(1)
	})
	for started.Load() < n {
		time.Sleep(time.Millisecond)
	}
	asleep, pte, kernelThreads := n-woken.Load(), status("VmPTE")-basePTE, threads()
	tasks.Wait()
	check(woken.Load(), n)
	count, wall := float64(n), millis(start)
	report((status("VmHWM")-baseRSS)/count, "B",
		fields{"pte": pte / count, "wall_ms": wall, "threads": kernelThreads, "asleep_pct": 100 * float64(asleep) / count})
}

// tick sleeps 1 ms and returns the lateness in milliseconds.
func tick() float64 {
	start := time.Now()
	time.Sleep(time.Millisecond)
	return millis(start) - 1
}

func sleepPrecision() {
	late := make([]float64, 500)
	for i := range late {
		late[i] = tick()
	}
	slices.Sort(late)
	report(late[250]*1e3, "us", fields{"p99": late[495] * 1e3})
}

func stall(offend func()) {
	ticks := make([][]float64, 100)
	start := time.Now()
	tickers := spawnN(100, func(i int) {
		late := make([]float64, 0, 2000)
		for time.Since(start) < 2*time.Second {
			late = append(late, tick())
		}
		check(int64(min(len(late), 1)), 1)
		ticks[i] = late
	})
	wave(offend)
	tickers.Wait()
	reportStall(slices.Concat(ticks...))
}

func reportStall(late []float64) {
	slices.Sort(late)
	n := len(late)
	report(late[n-1], "ms", fields{"p99": late[n*99/100], "ticks": n})
}

var reply = []byte("HTTP/1.1 200 OK\r\nContent-Length: 13\r\n\r\nHello, world!")

func http() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	report(float64(listener.Addr().(*net.TCPAddr).Port), "port", fields{})
	for {
		conn := must(listener.Accept())
		go func() {
			defer conn.Close()
			buf, size := make([]byte, 1024), 0
			for size < len(buf) {
				n, err := conn.Read(buf[size:])
				if size += n; err == nil && bytes.HasSuffix(buf[:size], []byte("\r\n\r\n")) {
					size = 0
					_, err = conn.Write(reply)
				}
				if err != nil {
					return
				}
			}
		}()
	}
}
