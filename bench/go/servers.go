// Servers that call a back end, and one on UDP.

package main

import (
	"bytes"
	"io"
	"log"
	"net"
	"os"
)

// serveWithBackEnd gives each client a goroutine, and a connection of its own to the back end.
func serveWithBackEnd(handle func(client, backEnd net.Conn)) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	report(float64(listener.Addr().(*net.TCPAddr).Port), "port", fields{})
	address := "127.0.0.1:" + os.Args[len(os.Args)-1]
	for {
		client := must(listener.Accept())
		go func() {
			defer client.Close()
			backEnd := must(net.Dial("tcp", address))
			defer backEnd.Close()
			handle(client, backEnd)
		}()
	}
}

func proxy() {
	serveWithBackEnd(func(client, backEnd net.Conn) {
		go forward(client, backEnd)
		forward(backEnd, client)
	})
}

// forward drops errors: the client ends with a reset, and notices any earlier error itself.
func forward(from, to net.Conn) {
	io.Copy(to, from)
	to.(*net.TCPConn).CloseWrite()
}

func gateway() {
	logger := log.New(must(os.Create(filePath())), "", 0)
	serveWithBackEnd(func(client, backEnd net.Conn) {
		buf, size := make([]byte, 1024), 0
		question, answer := []byte("e"), make([]byte, 1)
		for size < len(buf) {
			n, err := client.Read(buf[size:])
			if size += n; err == nil && bytes.HasSuffix(buf[:size], []byte("\r\n\r\n")) {
				size = 0
				must(backEnd.Write(question))
				must(io.ReadFull(backEnd, answer))
				check(int64(answer[0]), 'e')
				logger.Printf("%v GET / 200", client.RemoteAddr())
				_, err = client.Write(reply)
			}
			if err != nil {
				return
			}
		}
	})
}

func udp() {
	socket := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	report(float64(socket.LocalAddr().(*net.UDPAddr).Port), "port", fields{})
	buf := make([]byte, 1500)
	for {
		n, from, err := socket.ReadFromUDPAddrPort(buf)
		must(socket.WriteToUDPAddrPort(buf[:must(n, err)], from))
	}
}
