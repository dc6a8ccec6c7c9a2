// The work that tasks do, and the plans that say how much. It mirrors ../rust/src/load.rs.

package main

import (
	"cmp"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

const (
	pipelineItems    = 100_000
	pipelineCapacity = 16
	forkjoinRounds   = 1000
	forkjoinJobs     = 64
	fanoutCallers    = 64
	fanoutRequests   = 300
	fanoutDeadline   = 50 * time.Millisecond
	tickerCount      = 100
	feedCapacity     = 256
	feedEach         = 200
)

var roundsPerMicro = must(strconv.Atoi(cmp.Or(os.Getenv("YARDSTICK_ROUNDS_PER_US"), "500")))

// work computes for about that many microseconds. It is never inlined, or the unused result
// would let the compiler drop the loop.
//
//go:noinline
func work(micros int) uint64 {
	x := uint64(1)
	for range micros * roundsPerMicro {
		x = (x ^ x>>29) * 0x5851f42d4c957f2d
	}
	return x
}

func handle(request byte) {
	switch request {
	case 'e':
	case 'w':
		work(400)
	case 'b':
		sleepThread(50 * time.Millisecond)
	default:
		panic("unknown request")
	}
}

func scramble(n uint64) uint64 {
	x := (n + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func jobMicros(round, job int) int {
	switch n := scramble(uint64(round*forkjoinJobs+job)) % 64; {
	case n == 0:
		return 1000
	case n <= 8:
		return 100
	}
	return 10
}

func hasStraggler(caller, request int) bool { return (caller+request)%100 == 0 }

func callTime(straggler bool, call int) time.Duration {
	if straggler && call == 9 {
		return 10 * time.Second
	}
	return time.Millisecond
}

// sleepThread holds the thread, which time.Sleep would not.
func sleepThread(d time.Duration) {
	left := syscall.NsecToTimespec(int64(d))
	for d > 0 && syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

func blockThread() { sleepThread(500 * time.Millisecond) }

func hogThread() {
	for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
	}
}

//go:noinline
func useStack(index int) byte {
	var frame [40 << 10]byte
	frame[index%len(frame)] = 1
	return frame[index/2%len(frame)]
}

// A pace waits until message i is due, and returns the instant to send.
type pace func(start time.Time, i int) time.Time

func planned(start time.Time, i int) time.Time {
	due := start.Add(time.Duration(1+i/10) * time.Millisecond)
	sleepThread(time.Until(due))
	return due
}

func paced(time.Time, int) time.Time {
	sleepThread(100 * time.Microsecond)
	return time.Now()
}

// feed stands for an outside thread. Only a goroutine can send on a channel, so it is one that
// owns its thread and sleeps in the kernel, as a callback from C would.
func feed(next pace, tickers []chan time.Time) {
	runtime.LockOSThread()
	start := time.Now()
	for i := range tickerCount * feedEach {
		tickers[i%tickerCount] <- next(start, i)
	}
}
