package local

import (
	"fmt"
	"net"
)

// FreePort returns the preferred port if it is free on loopback, and otherwise another.
func FreePort(preferred int) (int, error) {
	err := freePorts(&preferred)
	return preferred, err
}

// freePorts holds each port until it has found all, so that they differ.
func freePorts(ports ...*int) error {
	for _, port := range ports {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *port))
		if err != nil {
			listener, err = net.Listen("tcp", "127.0.0.1:0")
		}
		if err != nil {
			return fmt.Errorf("find a free port: %w", err)
		}
		defer listener.Close()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return nil
}
