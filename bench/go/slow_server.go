package main

import (
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

func threads() float64 { return status("Threads") / 1024 }

func cpuMicros() float64 {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e3
}

func slowServer() {
	n := countArg()
	var connected, replies atomic.Int64
	marks := make(chan struct{}, 2)
	spawnN(int(n), func(int) {
		conn, reply := must(net.Dial("tcp", "127.0.0.1:"+os.Args[3])), []byte{'e'}
		connected.Add(1)
		for {
			must(conn.Write(reply))
			must(io.ReadFull(conn, reply))
			check(int64(reply[0]), 'e')
			if connected.Load() == n {
				if count := replies.Add(1); count == 2*n || count == 22*n {
					marks <- struct{}{}
				}
			}
		}
	})
	<-marks
	start, before, first := time.Now(), cpuMicros(), replies.Load()
	<-marks
	count := float64(replies.Load() - first)
	report((cpuMicros()-before)/count, "us",
		fields{"rate": count / time.Since(start).Seconds(), "threads": threads(), "rss_mib": status("VmHWM") / (1 << 20)})
}
