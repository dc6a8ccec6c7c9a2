// Workloads shaped like real programs.

package main

import (
	"context"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

func sleepersMixed() {
	n := countArg()
	var started, woken atomic.Int64
	var tasks sync.WaitGroup
	baseRSS, basePTE := status("VmRSS"), status("VmPTE")
	start := time.Now()
	for i := range int(n) {
		go func() {
			useStack(i)
			started.Add(1)
		}()
		tasks.Go(func() {
			started.Add(1)
			time.Sleep(3 * time.Second)
			woken.Add(1)
		})
	}
	for started.Load() < 2*n {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(2500*time.Millisecond - time.Since(start))
	settled, pte, asleep := status("VmRSS")-baseRSS, status("VmPTE")-basePTE, n-woken.Load()
	tasks.Wait()
	check(woken.Load(), n)
	count := float64(n)
	report((status("VmHWM")-baseRSS)/count, "B",
		fields{"settled": settled / count, "pte": pte / count, "asleep_pct": 100 * float64(asleep) / count})
}

func pipeline() {
	start := time.Now()
	source := make(chan int64, pipelineCapacity)
	go func() {
		for item := range int64(pipelineItems) {
			source <- item
		}
	}()
	output := source
	for range 4 {
		in, out := output, make(chan int64, pipelineCapacity)
		output = out
		go func() {
			for range pipelineItems {
				item := <-in
				work(5)
				out <- item + 1
			}
		}()
	}
	for item := range int64(pipelineItems) {
		check(<-output, item+4)
	}
	perOp(start, pipelineItems)
}

func forkjoin() {
	start := time.Now()
	rounds := make([]float64, forkjoinRounds)
	for round := range rounds {
		forked := time.Now()
		var done atomic.Int64
		spawnN(forkjoinJobs, func(job int) {
			work(jobMicros(round, job))
			done.Add(1)
		}).Wait()
		check(done.Load(), forkjoinJobs)
		rounds[round] = millis(forked)
	}
	report(millis(start), "ms", fields{"p99": percentile(rounds, 99)})
}

func fanout() {
	start := time.Now()
	byCaller := make([][]float64, fanoutCallers)
	spawnN(fanoutCallers, func(caller int) {
		for request := range fanoutRequests {
			begun, straggler := time.Now(), hasStraggler(caller, request)
			inTime := callTen(straggler)
			if !straggler {
				byCaller[caller] = append(byCaller[caller], millis(begun))
			} else if inTime {
				panic("a straggler met the deadline")
			}
		}
	}).Wait()
	each, times, missed := millis(start)*1e3/(fanoutCallers*fanoutRequests), slices.Concat(byCaller...), 0
	for _, ms := range times {
		if ms >= float64(fanoutDeadline.Milliseconds()) {
			missed++
		}
	}
	report(each, "us", fields{"p99": percentile(times, 99), "missed": missed})
}

// callTen returns whether all ten answered before the deadline.
func callTen(straggler bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), fanoutDeadline)
	defer cancel()
	var answers atomic.Int64
	spawnN(10, func(call int) {
		select {
		case <-time.After(callTime(straggler, call)):
			work(5)
			answers.Add(1)
		case <-ctx.Done():
		}
	}).Wait()
	return answers.Load() == 10
}

// fedTickers returns a function that waits for the tickers and gives how late their messages
// were, in milliseconds.
func fedTickers(next pace) func() []float64 {
	inboxes, ticks := make([]chan time.Time, tickerCount), make([][]float64, tickerCount)
	for i := range inboxes {
		inboxes[i] = make(chan time.Time, feedCapacity)
	}
	tickers := spawnN(tickerCount, func(i int) {
		late := make([]float64, feedEach)
		for n := range late {
			late[n] = millis(<-inboxes[i])
		}
		ticks[i] = late
	})
	go feed(next, inboxes)
	return func() []float64 {
		tickers.Wait()
		return slices.Concat(ticks...)
	}
}

func outsideWakeups() {
	late := fedTickers(paced)()
	report(percentile(late, 50)*1e3, "us", fields{"p99": percentile(late, 99) * 1e3})
}

func serveForever() { serve(math.MaxInt) }

// serve gives each connection a goroutine, and returns once it has accepted that many.
func serve(connections int) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	report(float64(listener.Addr().(*net.TCPAddr).Port), "port", fields{})
	for range connections {
		go answer(must(listener.Accept()))
	}
}

func answer(conn net.Conn) {
	defer conn.Close()
	buf := make([]byte, 64)
	for {
		n, err := conn.Read(buf)
		if err != nil {
			return
		}
		for _, request := range buf[:n] {
			handle(request)
		}
		if _, err := conn.Write(buf[:n]); err != nil {
			return
		}
	}
}
