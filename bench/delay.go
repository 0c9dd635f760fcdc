package main

import (
	"bytes"
	"io"
	"net"
	"time"
)

// startDelay relays to target, adding delay to each round trip.
func startDelay(target string, delay time.Duration) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, target, delay)
		}
	}()
	return listener, nil
}

func relay(client net.Conn, target string, delay time.Duration) {
	defer client.Close()
	database, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer database.Close()
		_, _ = io.Copy(database, client)
	}()

	// Each piece has its own time, so a long reply is delayed once, as on a wire.
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 256)
	go func() {
		defer close(pieces)
		buf := make([]byte, 64<<10)
		for {
			n, err := database.Read(buf)
			if err != nil {
				return
			}
			pieces <- piece{bytes.Clone(buf[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = client.Write(p.data)
	}
}
