// Select, semaphore and cancellation.

package main

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

func selectFour() {
	const each = 500_000
	var chans [4]chan int64
	for i := range chans {
		chans[i] = make(chan int64, 128)
	}
	start := time.Now()
	producers := spawnN(4, func(p int) {
		for i := range each {
			chans[p] <- int64(p*each + i)
		}
	})
	var total, v int64
	for range 4 * each {
		select {
		case v = <-chans[0]:
		case v = <-chans[1]:
		case v = <-chans[2]:
		case v = <-chans[3]:
		}
		total += v
	}
	producers.Wait()
	check(total, 4*each*(4*each-1)/2)
	perOp(start, 4*each)
}

func semaphore() {
	permits := make(chan struct{}, 10)
	var total atomic.Int64
	start := time.Now()
	spawnN(100, func(int) {
		var done int64
		for range 10_000 {
			permits <- struct{}{}
			runtime.Gosched()
			done++
			<-permits
		}
		total.Add(done)
	}).Wait()
	check(total.Load(), 1_000_000)
	perOp(start, 1e6)
}

// subtree returns how many of the leaves below saw the cancel.
func subtree(ctx context.Context, leaves int64, waiting *atomic.Int64) (total int64) {
	if leaves == 1 {
		waiting.Add(1)
		<-ctx.Done()
		return 1
	}
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	var counts [10]int64
	spawnN(10, func(i int) { counts[i] = subtree(inner, leaves/10, waiting) }).Wait()
	for _, count := range counts {
		total += count
	}
	return total
}

func cancelTree() {
	leaves := countArg()
	power := int64(1)
	for power < leaves {
		power *= 10
	}
	check(leaves, power)
	ctx, cancel := context.WithCancel(context.Background())
	var waiting atomic.Int64
	root := make(chan int64)
	go func() { root <- subtree(ctx, leaves, &waiting) }()
	for waiting.Load() < leaves {
		time.Sleep(time.Millisecond)
	}
	start := time.Now()
	cancel()
	check(<-root, leaves)
	perOp(start, float64(leaves))
}
